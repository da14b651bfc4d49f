#include "cli/output.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <system_error>

#include "cli/flags.h"

namespace tenon::cli {
namespace {

[[noreturn]] void fail() {
  throw Error("cannot write the output: {}", std::generic_category().message(errno));
}

}  // namespace

// stdio would drop what it holds when Ctrl-C ends a wait for a slow reader.
void print_now(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(STDOUT_FILENO, text.data(), text.size());
    if (count < 0 && errno != EINTR) fail();
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void print_json(const nlohmann::json& result) {
  print_now(result.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail();
}

std::string without_controls(std::string_view text, std::string_view kept) {
  std::string shown;
  for (std::size_t place = 0; place < text.size(); ++place) {
    const std::string_view rest = text.substr(place);
    const bool is_wide = rest >= "\u0080" && rest < "\u00a0";  // These controls take two bytes.
    const auto code = static_cast<unsigned char>(text[is_wide ? ++place : place]);
    if (is_wide || ((code < ' ' || code == '\x7f') && !kept.contains(rest[0]))) {
      shown += fmt::format("\\x{:02x}", code);
    } else {
      shown += rest[0];
    }
  }
  return shown;
}

void print_aside(std::string_view text) noexcept {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void print_message(const char* kind, std::string_view message) noexcept {
  print_aside(fmt::format("{}: {}\n", kind, without_controls(message, "\n")));
}

void print_rate(std::int64_t count, std::string_view unit, double seconds, std::string_view more) {
  print_aside(fmt::format("{0} {1}{2} in {3:.2f} s, {4:.1f} {1}s/s{5}\n", count, unit, count == 1 ? "" : "s",
                          seconds, static_cast<double>(count) / seconds, more));
}

}  // namespace tenon::cli
