#include <fmt/ranges.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/session.h"

namespace tenon::cli {
namespace {

/// Decoding is greedy, so settings that ask for anything else must not pass unnoticed.
void require_greedy(const Model& model, const RunFlags& own) {
  if (own.temperature.value_or(0) != 0) {
    throw Error("--temperature {} asks for sampling, which Tenon does not support\n  use --temperature 0",
                *own.temperature);
  }
  if (!model.generation) return;
  if (!own.temperature) {
    model.generation->allow_only("do_sample", "false", "pass --temperature 0 to decode greedily");
  }
  for (const char* key : {"num_beams", "repetition_penalty"}) model.generation->allow_only(key, "1");
  for (const char* key : {"no_repeat_ngram_size", "min_length", "min_new_tokens"}) {
    model.generation->allow_only(key, "0");
  }
  for (const char* key : {"suppress_tokens", "begin_suppress_tokens", "bad_words_ids", "sequence_bias",
                          "forced_bos_token_id", "forced_eos_token_id", "stop_strings"}) {
    model.generation->allow_only(key, "null");
  }
}

/// Encodes `ids` if the model has an encoder. Returns the decoder's prompt.
std::vector<std::int32_t> begin(Session& session, const codegen::Array& ids) {
  const codegen::Graph& graph = session.plan().graph;
  const codegen::Interface& interface = session.interface();
  const std::vector<int>& given = interface.has_whole ? interface.whole.inputs : interface.step.inputs;
  if (!interface.generates || given.size() != 1 || graph[given[0]].op != codegen::Op::kTokens) {
    throw Error(
        "`run` needs a decoder from token ids to one logit for each id\n  use `tenon eval` for this model");
  }
  session.start({{graph[given[0]].label, ids}});
  if (interface.has_whole) return {graph.settings.start};
  return {ids.values.begin(), ids.values.end()};
}

}  // namespace

void run(const ModelFlags& flags, const RunFlags& own) {
  const codegen::Array ids = parse_ids(own.ids);
  const Model model = load_model(flags);
  require_greedy(model, own);
  Session session(model, flags);
  const std::vector<std::int32_t> prompt = begin(session, ids);

  const std::vector<std::string> words = model.words();
  std::vector<std::int32_t> tokens;
  std::vector<std::string> text;
  std::vector<float> logits(session.plan().graph[session.interface().step.outputs[0]].shape.width());
  const Generation generation = generate(session.decoder(), session.instance(), prompt, own.max_tokens,
                                         logits.data(), [&](std::int32_t token) {
                                           if (!flags.json) {
                                             fmt::print("{}{}", tokens.empty() ? "" : " ", token);
                                           }
                                           static_cast<void>(std::fflush(stdout));
                                           tokens.push_back(token);
                                           if (token < std::ssize(words)) text.push_back(words[token]);
                                         });
  if (!flags.json && !tokens.empty()) fmt::print("\n");
  require_ok(generation.status);

  constexpr std::string_view kStops[] = {"eos", "length", "context"};
  if (generation.stop == Stop::context) {
    fmt::print(stderr, "note: stopped because the context of {} tokens is full\n", session.plan().context);
  }
  if (flags.json) {
    nlohmann::json result{{"ids", tokens},
                          {"text", nullptr},
                          {"stop", kStops[static_cast<int>(generation.stop)]},
                          {"random_weights", model.random_weights}};
    if (!words.empty()) result["text"] = fmt::to_string(fmt::join(text, " "));
    fmt::print("{}\n", result.dump());
  } else if (!text.empty()) {
    fmt::print("{}\n", fmt::join(text, " "));
  }
}

}  // namespace tenon::cli
