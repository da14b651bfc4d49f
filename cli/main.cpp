#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <system_error>

#include "cli/command_line.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "codegen/error.h"
#include "host/error.h"

namespace tenon::cli {
namespace {

/// A daemon may leave a standard stream closed, whose number a file would then take, or children unreported.
void reset_inheritance() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);  // Writing still fails.
  }
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
}

int report(const char* kind, const char* message, int code) noexcept {
  print_message(kind, message);
  return code;
}

int run_and_report(int argc, char** argv) noexcept {
  try {
    const int code = run_command_line(argc, argv);
    finish_output();
    return code;
  } catch (const Interrupted&) {
    return 1;
  } catch (const codegen::Error& error) {
    return report("error", error.what(), kBadInput);
  } catch (const host::Error& error) {
    return report("error", error.what(), kBadInput);
  } catch (const std::system_error& error) {
    return report("error", error.what(), kBadInput);
  } catch (const std::bad_alloc&) {
    return report("error", "out of memory\n  give a smaller input, or the command more room", kBadInput);
  } catch (const std::exception& error) {
    return report("internal error", error.what(), 1);
  }
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  tenon::cli::reset_inheritance();
  const int code = tenon::cli::run_and_report(argc, argv);
  tenon::cli::pass_on_signal();
  return code;
}
