
#include "cli/answer_printer.h"
#include "cli/commands/commands.h"
#include "cli/ids.h"
#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/text.h"
#include "host/error.h"
#include "host/pipeline/text_file.h"
#include "host/pipeline/transcriber.h"

namespace tenon::cli {
namespace {

/// Turns a text into a prompt: as it is, or with --chat as a conversation's first message.
std::function<host::Prompt(const std::string&)> prompter(Runner& runner, const ModelFlags& flags,
                                                         const RunFlags& own) {
  if (own.chat) {
    return [conversation = runner.start_conversation(flags, own)](const std::string& text) {
      return conversation.prompt_for(text);
    };
  }
  return [&pipeline = runner.pipeline()](const std::string& text) {
    return pipeline.prompt_of(pipeline.tokenizer().encode(text));
  };
}

host::Answer answer(Runner& runner, const host::Prompt& prompt, const ModelFlags& flags, bool ids_first) {
  runner.require_room_for(prompt, flags);
  const InterruptScope scope;
  AnswerPrinter printer(runner, flags.json, ids_first);
  host::Answer result = runner.pipeline().generate(prompt, printer.listener());
  printer.finish(result);
  runner.save_state();
  return result;
}

/// To a chat model, a bare question looks like the end of a turn.
void suggest_chat(const Runner& runner, const ModelFlags& flags, const RunFlags& own) {
  if (own.chat || !has_chat_template(text_folder(runner.model(), flags, "a prompt"))) return;
  note("the model ended the text at once; it has a chat template, so --chat would ask it for an answer");
}

bool ends_at_once(const host::Answer& result) {
  return result.stop == TENON_STOP_EOS && result.text.find_first_not_of(" \r\n") == std::string::npos;
}

void run_text(const ModelFlags& flags, const RunFlags& own) {
  const std::string text = read_prompt(own.prompt);
  Runner runner(flags, own, Input::text);
  if (ends_at_once(answer(runner, prompter(runner, flags, own)(text), flags, false)))
    suggest_chat(runner, flags, own);
}

void run_ids(const ModelFlags& flags, const RunFlags& own, const codegen::Array& ids) {
  Runner runner(flags, own, Input::ids);
  const codegen::Plan& plan = runner.session().plan();
  const codegen::Interface& interface = runner.session().interface();
  const int port = (interface.has_whole ? interface.whole : interface.step).inputs[0];
  check_inputs(plan, {{plan.graph[port].label, ids}});
  answer(runner, runner.pipeline().prompt_of({ids.values.begin(), ids.values.end()}), flags, true);
}

void run_batch(const ModelFlags& flags, const RunFlags& own, host::TextFile file) {
  Runner runner(flags, own, Input::text, own.batch);
  const auto prompt_of = prompter(runner, flags, own);
  const auto next = [&]() -> std::optional<host::Prompt> {
    const std::optional<std::string> line = file.line();
    if (!line) return std::nullopt;
    if (line->empty()) return host::Prompt{};
    try {
      host::Prompt prompt = prompt_of(*line);
      if (!prompt.ids.empty()) runner.pipeline().check(prompt);
      return prompt;
    } catch (const host::Error& error) {
      throw host::Error(fmt::format("{}, line {}: {}", file.name(), file.lines(), error.what()));
    }
  };

  const InterruptScope scope;
  const Stopwatch stopwatch;
  const AnswerPrinter printer(runner, flags.json, false);
  std::int64_t answers = 0;
  std::int64_t tokens = 0;
  std::int64_t cut = 0;
  bool any_ended_at_once = false;
  const auto done = [&](const host::Answer& result) {
    printer.print_line(result);
    ++answers;
    any_ended_at_once |= ends_at_once(result);
    tokens += std::ssize(result.ids);
    if (result.stop == TENON_STOP_LENGTH && !result.ids.empty()) ++cut;
    if (result.stop == TENON_STOP_CONTEXT) note("line {} filled the context", answers);
  };
  runner.pipeline().generate_all(next, done, own.batch, interrupted);
  if (cut > 0) note("{} of the answers stopped at their limit; --max-tokens allows more", cut);
  print_rate(tokens, "token", stopwatch.seconds(), fmt::format(", for {} lines", answers));
  if (any_ended_at_once) suggest_chat(runner, flags, own);
}

void run_audio(const ModelFlags& flags, const RunFlags& own, const fs::path& file) {
  if (file != "-" && !fs::exists(file)) throw Error("there is no file {}", file.string());
  Runner runner(flags, own, Input::speech);
  const Session& session = runner.session();
  const std::optional<fs::path> folder = settings_folder(runner.model(), flags);
  const std::vector<int>& inputs = session.interface().whole.inputs;
  if (!folder || inputs.size() != 1 || !session.plan().graph[inputs[0]].shape.has_tokens()) {
    throw Error("--audio needs a Whisper checkpoint\n  use `tenon eval` for this model");
  }
  const ir::Shape& features = session.plan().graph[inputs[0]].shape;
  const host::SpeechSettings settings = host::read_speech_settings(
      *folder, features.tokens.extent, static_cast<int>(features.width()), {own.language, own.task});
  const host::SampleSource source = host::open_audio(file, settings.mel.sample_rate);
  host::Transcriber transcriber(runner.pipeline(), session.whole<host::EncodeSpeech>(), settings);

  const InterruptScope scope;
  AnswerPrinter printer(runner, flags.json, !runner.pipeline().has_tokenizer());
  const host::Transcript transcript = transcriber.transcribe(source, printer.listener());
  nlohmann::json more{{"language", nullptr}, {"seconds", transcript.seconds}};
  if (transcript.language) more["language"] = *transcript.language;
  printer.finish(transcript, more);
}

}  // namespace

void run(const ModelFlags& flags, const RunFlags& own) {
  if (own.ids) {
    run_ids(flags, own, parse_ids(*own.ids, "--ids"));
  } else if (own.audio) {
    run_audio(flags, own, *own.audio);
  } else if (own.batch_file) {
    run_batch(flags, own, host::TextFile(*own.batch_file));
  } else {
    run_text(flags, own);
  }
}

}  // namespace tenon::cli
