#include "cli/runner.h"

#include "cli/decoding_flags.h"
#include "cli/output.h"
#include "cli/room.h"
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
      note("there will be ids but no text: {}", error.what());
    }
    return std::nullopt;
  });
}

host::TextModel text_model(Session& session, Input input) {
  const codegen::Interface& interface = session.interface();
  if (!interface.generates) {
    throw Error(
        "generating needs a decoder from token ids to one logit for each id\n"
        "  use `tenon embed`, `tenon eval` or `tenon verify` for this model");
  }
  host::TextModel model{&session.instance(), session.description()};
  const bool takes_ids = !interface.has_whole || model.encodes_ids();
  if (takes_ids && input == Input::speech)
    throw Error("--audio needs a speech model, such as openai/whisper-base");
  if (!takes_ids && input != Input::speech) {
    throw Error(
        "this model's encoder does not take token ids alone\n  give Whisper --audio, or use `tenon eval`");
  }
  if (model.encodes_ids()) {
    model.max_source_tokens = session.plan().graph[interface.whole.inputs[0]].shape.tokens.extent;
  }
  return model;
}

host::GenerationSettings defaults_of(const Model& model, Input input) {
  if (!model.folder) return {};
  host::GenerationSettings settings = host::read_generation_settings(*model.folder);
  if (input == Input::speech)
    settings.do_sample = false;  // In transformers, only a caller makes Whisper sample.
  return settings;
}

/// What is known before the prompt is.
Workload answers_of(const DecodingFlags& flags, const host::GenerationSettings& defaults, int batch) {
  const int beams = flags.beams.value_or(defaults.num_beams);
  return {flags.max_tokens.value_or(defaults.new_tokens_after(0)), beams > 1 || flags.draft ? beams : batch};
}

}  // namespace

Runner::Runner(const ModelFlags& flags, const ChatFlags& own, Input input, int batch)
    : model_(load_model(flags)),
      defaults_(defaults_of(model_, input)),
      tokenizer_(load_tokenizer(model_, flags, input)),
      session_(model_, flags.feeding(answers_of(own.decoding, defaults_, batch))),
      pipeline_(text_model(session_, input), tokenizer_.get(), defaults_),
      state_file_(own.state) {
  apply_flags(own.decoding, pipeline_.model().decoder.vocabulary, pipeline_.settings);
  if (own.decoding.draft) {
    // A draft model stops guessing at the end of its own context, but it must take the whole of a source.
    const bool bounds_source = flags.options.context == pipeline_.model().max_source_tokens;
    const std::optional<int> context = bounds_source ? flags.options.context : std::nullopt;
    const ModelFlags smaller{.model = *own.decoding.draft,
                             .random_seed = flags.random_seed,
                             .options = {.precision = flags.options.precision, .context = context},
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

void Runner::require_room_for(const host::Prompt& prompt, const ModelFlags& flags) const {
  pipeline_.check(prompt);
  if (pipeline_.model().encodes_ids()) return;  // A source is no part of the stream.
  const host::GenerationSettings& settings = pipeline_.settings;
  // Beams share their prompt.
  const std::int64_t tokens = std::ssize(prompt.ids) + (std::int64_t{settings.num_beams} *
                                                        settings.new_tokens_after(prompt.ids.size()));
  require_room({room_in_memory()}, session_.plan(), model_, flags.feeding({tokens}));
}

void Runner::save_state() {
  if (state_file_) cli::save_state(*state_file_, session_, pipeline_);
}

}  // namespace tenon::cli
