#include <unistd.h>

#include <cstdio>

#include "cli/answer_printer.h"
#include "cli/commands/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "host/error.h"
#include "host/pipeline/text_file.h"

namespace tenon::cli {
namespace {

/// Ctrl-C ends the answer, and the conversation goes on.
void answer(Runner& runner, host::Conversation& conversation, const std::string& message, bool json) {
  const InterruptScope scope;
  const int forgotten = conversation.forgotten_turns();
  AnswerPrinter printer(runner, json, false);
  const host::Answer result = conversation.reply(message, printer.listener());
  printer.finish(result, {{"forgotten_turns", conversation.forgotten_turns()}});
  if (conversation.forgotten_turns() > forgotten) {
    note("the context was nearly full, so the first {} turns are forgotten", conversation.forgotten_turns());
  }
  runner.save_state();
  forget_interrupt();
}

}  // namespace

void chat(const ModelFlags& flags, const ChatFlags& own) {
  Runner runner(flags, own, Input::text);
  host::Conversation conversation = runner.start_conversation(flags, own);
  const bool typed = isatty(STDIN_FILENO) != 0;
  host::TextFile input("-");
  while (!interrupted()) {
    if (typed) print_aside("> ");
    const std::optional<std::string> message = input.line();
    if (!message) break;
    try {
      if (!message->empty()) answer(runner, conversation, *message, flags.json);
    } catch (const host::Error& error) {
      if (!typed) throw Error("{}, line {}: {}", input.name(), input.lines(), error.what());
      print_message("error", error.what());
    }
  }
  if (typed) print_aside("\n");
}

}  // namespace tenon::cli
