// Makes CLI11 take each value as it was typed. It has no source file, since CLI11 is slow to compile.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

namespace tenon::cli {

/// CLI11 would read [[aa]] as an escape for [a], and give `--prompt=` the next argument. So such arguments
/// end in a byte that none can hold, which `take_values_literally` removes again.
inline constexpr char kEndMark = '\0';

/// The arguments as CLI11 takes them, the last first.
inline std::vector<std::string> marked_arguments(std::span<char*> arguments) {
  std::vector<std::string> words(arguments.rbegin(), arguments.rend());
  for (std::string& word : words) {
    if (word.ends_with(']') || word.ends_with('=')) word += kEndMark;
  }
  return words;
}

inline std::string without_mark(std::string word) {
  if (word.ends_with(kEndMark)) word.pop_back();
  return word;
}

/// CLI11 would read 0,8 as 8 and 010 as 8, and its ranges let NaN pass.
inline std::string plain_number(std::string word) {
  if (word.empty() || word.contains(',') || std::isnan(std::strtod(word.c_str(), nullptr))) {
    throw CLI::ValidationError(fmt::format("{:?} is not a number; write one such as 0.5 or 1000", word));
  }
  const std::size_t first = word.find_first_not_of(" +-");
  while (first < word.size() && word[first] == '0' && word[first + 1] >= '0' && word[first + 1] <= '9')
    word.erase(first, 1);
  return word;
}

inline std::string whole_number(std::string word) {
  if (!word.starts_with("0x") && word.find_first_not_of("+- 0123456789_'") != std::string::npos) {
    throw CLI::ValidationError(fmt::format("{:?} is not a whole number", word));
  }
  return word;
}

/// The type name of an option whose value may be empty.
inline constexpr const char* kProse = "WORDS";

/// A shell variable that is not set would otherwise pass for a flag that was left out.
inline std::string not_empty(std::string word) {
  if (word.empty()) throw CLI::ValidationError("the value is empty");
  return word;
}

/// Call it once all options are there. The last transform of an option runs first.
inline void take_values_literally(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    const std::string type = option->get_type_name().substr(0, option->get_type_name().find(':'));
    const bool has_unit = option->get_type_name().contains("SIZE");
    if ((type == "INT" || type == "UINT") && !has_unit) option->transform(whole_number);
    if (type == "INT" || type == "UINT" || type == "FLOAT") {
      option->transform(plain_number);
    } else if (option->get_items_expected_max() > 0 && type != kProse) {
      option->transform(not_empty);
    }
    option->transform(without_mark);
  }
  for (CLI::App* inner : command.get_subcommands({})) take_values_literally(*inner);
}

/// An option that takes a vector would read {} as an empty one.
inline CLI::Option* add_repeated(CLI::App* command, const char* name, std::vector<std::string>& values,
                                 const char* help) {
  const auto append = [&values](const std::string& value) { values.push_back(value); };
  return command->add_option_function<std::string>(name, append, help)->trigger_on_parse();
}

}  // namespace tenon::cli
