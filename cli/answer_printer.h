#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "cli/output.h"
#include "cli/runner.h"

namespace tenon::cli {

/// Prints one answer: as it comes, or at its end as a line of JSON. Its clock starts when it is made.
class AnswerPrinter {
 public:
  /// `ids_first` puts the ids on a line before the text.
  AnswerPrinter(Runner& runner, bool json, bool ids_first)
      : runner_(runner), json_(json), ids_first_(ids_first) {}

  /// It also stops on Ctrl-C, within an InterruptScope.
  host::Listener listener();
  /// Ends the output, and closes with the rate on stderr. `more` joins the JSON.
  void finish(const host::Answer& answer, const nlohmann::json& more = nlohmann::json::object());

  /// Prints a whole answer as one line, with its line breaks escaped.
  void print_line(const host::Answer& answer) const;

 private:
  /// From the tokenizer, else from the declaration's own words, if it has them.
  [[nodiscard]] std::optional<std::string> text_of(const host::Answer& answer) const;
  [[nodiscard]] nlohmann::json json_of(const host::Answer& answer) const;

  Runner& runner_;
  bool json_;
  bool ids_first_;
  Stopwatch stopwatch_;
  std::optional<double> first_token_seconds_;
};

}  // namespace tenon::cli
