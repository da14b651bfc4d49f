// Results that are printed as they come, and the messages beside them.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace tenon::cli {

/// Writes to stdout at once. Throws if that fails, as on a full disk.
void print_now(std::string_view text);

/// On a line of its own, at once. A name that is not UTF-8, as a path may be, loses those bytes.
void print_json(const nlohmann::json& result);

/// Throws if anything that was printed through stdio could not be written.
void finish_output();

/// Escapes the characters that would command a terminal, but for those in `kept`.
std::string without_controls(std::string_view text, std::string_view kept);

/// Writes to stderr. A result does not depend on whether that works.
void print_aside(std::string_view text) noexcept;

/// "error: " or the like, and a message, on stderr. Messages quote files, so all of them pass through here.
void print_message(const char* kind, std::string_view message) noexcept;

template <class... Values>
void note(fmt::format_string<Values...> format, Values&&... values) {
  print_message("note", fmt::format(format, std::forward<Values>(values)...));
}

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// "12 lines in 0.10 s, 120.0 lines/s" and `more`, on stderr. `unit` is singular.
void print_rate(std::int64_t count, std::string_view unit, double seconds, std::string_view more = "");

}  // namespace tenon::cli
