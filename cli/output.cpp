#include "cli/output.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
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

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail();
}

void print_rate(std::int64_t count, std::string_view unit, double seconds, std::string_view more) {
  fmt::print(stderr, "{0} {1}{2} in {3:.2f} s, {4:.1f} {1}s/s{5}\n", count, unit, count == 1 ? "" : "s",
             seconds, static_cast<double>(count) / seconds, more);
}

}  // namespace tenon::cli
