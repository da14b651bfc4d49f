#include "cli/runner.h"

#include <cstdio>

#include "cli/inputs.h"
#include "cli/state_file.h"
#include "cli/text.h"
#include "host/error.h"

namespace tenon::cli {
namespace {

std::future<std::optional<host::Tokenizer>> load_tokenizer(const Model& model, const ModelFlags& flags,
                                                           Input input) {
  const std::optional<fs::path> folder =
      input == Input::text ? text_folder(model, flags, "a prompt in words") : find_text_folder(model, flags);
  return std::async(std::launch::async, [folder, input]() -> std::optional<host::Tokenizer> {
    try {
      if (folder) return host::Tokenizer(*folder);
    } catch (const host::Error& error) {
      if (input != Input::ids) throw;
      fmt::print(stderr, "note: there will be ids but no text: {}\n", error.what());
    }
    return std::nullopt;
  });
}

host::TextModel text_model(Session& session, Input input) {
  const codegen::Interface& interface = session.interface();
  if (!interface.generates) {
    throw Error(
        "generating needs a decoder from token ids to one logit for each id\n  use `tenon embed` or `tenon "
        "eval` "
        "for this model");
  }
  host::TextModel model{&session.instance(), session.description()};
  const bool takes_ids = !interface.has_whole || model.decoder.encode != nullptr;
  if (takes_ids && input == Input::speech)
    throw Error("--audio needs a speech model, such as openai/whisper-base");
  if (!takes_ids && input != Input::speech) {
    throw Error(
        "this model's encoder does not take token ids alone\n  give Whisper --audio, or use `tenon eval`");
  }
  if (model.decoder.encode != nullptr) {
    model.max_source_tokens = session.plan().graph[interface.whole.inputs[0]].shape.tokens.extent;
  }
  return model;
}

host::Ids ids_of(const std::string& text, std::string_view flag, int vocabulary) {
  host::Ids ids;
  for (const double id : parse_ids(text).values) {
    if (id < 0 || id >= vocabulary) {
      throw Error("{} has the token id {}\n  the model's ids go from 0 to {}", flag, id, vocabulary - 1);
    }
    ids.push_back(static_cast<std::int32_t>(id));
  }
  return ids;
}

/// A flag that chooses between greedy decoding, sampling and beams overrides the checkpoint's choice.
void choose_method(const DecodingFlags& flags, host::GenerationSettings& settings) {
  if (flags.temperature || flags.top_k || flags.top_p || flags.min_p) {
    settings.do_sample = flags.temperature != 0;
    settings.num_beams = 1;
  } else if (flags.beams > 1) {
    settings.do_sample = false;
  }
  settings.num_beams = flags.beams.value_or(settings.num_beams);
  if (flags.length_penalty && settings.num_beams == 1) throw Error("--length-penalty needs --beams above 1");
  if (flags.draft_tokens && !flags.lookup && !flags.draft)
    throw Error("--draft-tokens needs --lookup or --draft");
}

void apply(const DecodingFlags& flags, int vocabulary, host::GenerationSettings& settings) {
  choose_method(flags, settings);
  const auto take = [](const auto& given, auto& setting) {
    if (given) setting = *given;
  };
  if (flags.min_tokens && flags.max_tokens && *flags.min_tokens > *flags.max_tokens) {
    throw Error("--min-tokens {} is more than --max-tokens {}", *flags.min_tokens, *flags.max_tokens);
  }
  if (flags.max_tokens) settings.max_new_tokens = flags.max_tokens;
  if (flags.min_tokens) settings.min_new_tokens = flags.min_tokens;
  take(flags.temperature, settings.temperature);
  take(flags.top_k, settings.top_k);
  take(flags.top_p, settings.top_p);
  take(flags.min_p, settings.min_p);
  take(flags.repetition_penalty, settings.repetition_penalty);
  take(flags.no_repeat_ngram, settings.no_repeat_ngram_size);
  take(flags.length_penalty, settings.length_penalty);
  settings.seed = flags.seed;
  settings.draft_tokens = flags.draft_tokens;
  settings.log_probabilities = flags.logprobs;
  settings.prompt_lookup = flags.lookup;
  settings.forced_start = ids_of(flags.force, "--force", vocabulary);
  for (const std::string& text : flags.ban) {
    const host::Ids ids = ids_of(text, "--ban", vocabulary);
    if (ids.empty()) throw Error("--ban is empty");
    if (ids.size() == 1) {
      settings.suppress_tokens.push_back(ids[0]);  // As a bad word, an EOS would be let through.
    } else {
      settings.bad_words_ids.push_back(ids);
    }
  }
  if (!flags.stop.empty()) settings.stop_strings.clear();
  for (const std::string& text : flags.stop) {
    if (text.empty()) throw Error("--stop is empty");
    settings.stop_strings.push_back(checked_text(text, "--stop"));
  }
}

}  // namespace

Runner::Runner(const ModelFlags& flags, const ChatFlags& own, Input input)
    : model_(load_model(flags)),
      defaults_(model_.folder ? host::read_generation_settings(*model_.folder) : host::GenerationSettings{}),
      tokenizer_(load_tokenizer(model_, flags, input)),
      session_(model_, flags),
      pipeline_(text_model(session_, input), tokenizer_.get(), defaults_),
      state_file_(own.state) {
  apply(own.decoding, pipeline_.model().decoder.vocabulary, pipeline_.settings);
  if (own.decoding.draft) {
    // The context and the weights are the draft model's own.
    const ModelFlags smaller{.model = *own.decoding.draft,
                             .options = {.precision = flags.options.precision},
                             .target = flags.target,
                             .threads = flags.threads};
    draft_.emplace(load_model(smaller), smaller);
    draft_->instance().threads = session_.instance().threads;  // Two pools would spin against each other.
    pipeline_.draft = text_model(*draft_, input);
  }
  if (!state_file_) return;
  if (session_.interface().has_whole) {
    throw Error("--state needs a model without an encoder, since a source has no prefix to reuse");
  }
  restore_state(*state_file_, session_, pipeline_);
}

host::Conversation Runner::start_conversation(const ModelFlags& flags, const ChatFlags& own) {
  constexpr int kUsualAnswerTokens = 2048;
  pipeline_.settings.usual_new_tokens = kUsualAnswerTokens;
  if (own.system) checked_text(*own.system, "--system");
  return {pipeline_, chat_format(text_folder(model_, flags, "a chat")), own.system};
}

void Runner::save_state() {
  if (state_file_) cli::save_state(*state_file_, session_, pipeline_);
}

}  // namespace tenon::cli
