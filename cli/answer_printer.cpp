#include "cli/answer_printer.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include "cli/interrupt.h"

namespace tenon::cli {
namespace {

const char* name_of(tenon_phase stop) {
  switch (stop) {
    case TENON_STOP_EOS: return "eos";
    case TENON_STOP_STRING: return "string";
    case TENON_STOP_LENGTH: return "length";
    case TENON_STOP_CONTEXT: return "context";
    default: return "interrupt";
  }
}

std::string on_one_line(std::string_view text) {
  constexpr std::string_view kEscaped = "\\\n\r\t";
  constexpr std::string_view kLetters = "\\nrt";
  std::string line;
  for (const char letter : text) {
    const std::size_t place = kEscaped.find(letter);
    if (place != std::string_view::npos) line += '\\';
    line += place == std::string_view::npos ? letter : kLetters[place];
  }
  return line;
}

/// A tokenizer may spell any bytes. A file or a pipe gets them as they are.
void print_text(std::string_view text) {
  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  print_now(is_terminal ? without_controls(text, "\n\r\t") : std::string(text));
}

}  // namespace

host::Listener AnswerPrinter::listener() {
  const auto on_text = [this](std::string_view text) {
    if (!json_ && !ids_first_) print_text(text);
  };
  const auto on_ids = [this](std::span<const std::int32_t> ids) {
    if (!json_ && ids_first_)
      print_now(fmt::format("{}{}", first_token_seconds_ ? " " : "", fmt::join(ids, " ")));
    if (!first_token_seconds_) first_token_seconds_ = stopwatch_.seconds();
  };
  return {on_text, on_ids, interrupted};
}

std::optional<std::string> AnswerPrinter::text_of(const host::Answer& answer) const {
  if (runner_.pipeline().has_tokenizer()) return answer.text;
  const std::vector<std::string> words = runner_.model().words();
  if (words.empty()) return std::nullopt;
  std::vector<std::string> spelled;
  for (const std::int32_t id : answer.ids) {
    if (id < std::ssize(words)) spelled.push_back(words[id]);
  }
  return fmt::to_string(fmt::join(spelled, " "));
}

nlohmann::json AnswerPrinter::json_of(const host::Answer& answer) const {
  nlohmann::json result{{"ids", answer.ids},
                        {"text", nullptr},
                        {"stop", name_of(answer.stop)},
                        {"prompt_tokens", answer.prompt_tokens},
                        {"reused_tokens", answer.reused_tokens},
                        {"random_weights", runner_.model().random_weights}};
  if (const std::optional<std::string> text = text_of(answer)) result["text"] = *text;
  if (answer.seed) result["seed"] = *answer.seed;
  if (answer.score) result["score"] = *answer.score;
  const host::TextPipeline& pipeline = runner_.pipeline();
  if (pipeline.settings.log_probabilities) result["logprobs"] = answer.log_probabilities;
  if (pipeline.settings.prompt_lookup || pipeline.draft) {
    result["drafted"] = answer.drafted;
    result["accepted"] = answer.accepted;
  }
  return result;
}

void AnswerPrinter::print_line(const host::Answer& answer) const {
  const std::vector<float>& values = answer.log_probabilities;
  if (json_) {
    print_json(json_of(answer));
  } else {
    print_text(fmt::format("{}{}{}\n", on_one_line(answer.text), values.empty() ? "" : "\t",
                           fmt::join(values, " ")));
  }
}

void AnswerPrinter::finish(const host::Answer& answer, const nlohmann::json& more) {
  const double seconds = stopwatch_.seconds();
  if (json_) {
    nlohmann::json result = json_of(answer);
    result.update(more);
    print_json(result);
  } else {
    print_now("\n");
    if (const std::optional<std::string> text = text_of(answer); text && ids_first_) print_text(*text + '\n');
    if (!answer.log_probabilities.empty())
      print_now(fmt::format("{}\n", fmt::join(answer.log_probabilities, " ")));
  }
  if (answer.stop == TENON_STOP_CONTEXT) {
    note("stopped because the context of {} tokens is full", runner_.session().plan().context);
  }
  std::string details = fmt::format(", the first after {:.2f} s", first_token_seconds_.value_or(seconds));
  if (answer.reused_tokens > 0) {
    details += fmt::format("; {} of the prompt's {} were cached", answer.reused_tokens, answer.prompt_tokens);
  }
  if (answer.drafted > 0) details += fmt::format("; {} of {} guesses held", answer.accepted, answer.drafted);
  if (answer.seed) details += fmt::format("; seed {}", *answer.seed);
  if (answer.stop == TENON_STOP_LENGTH) details += "; --max-tokens allows more";
  print_rate(std::ssize(answer.ids), "token", seconds, details);
}

}  // namespace tenon::cli
