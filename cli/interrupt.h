// Ctrl-C and SIGTERM. They end the process at once, except during work that has something to keep or remove.
#pragma once

#include <csignal>
#include <exception>

namespace tenon::cli {

/// While one lives, the first signal only makes `interrupted` true. A second ends the process.
class InterruptScope {
 public:
  InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  struct sigaction outer_interrupt_{};
  struct sigaction outer_termination_{};
};

/// Unwinds the stack, which removes unfinished files.
struct Interrupted : std::exception {};

/// The signal that a scope has caught, or 0.
int caught_signal();
inline bool interrupted() { return caught_signal() != 0; }
void throw_if_interrupted();

/// Takes a Ctrl-C as answered, so that the command goes on.
void forget_interrupt();

/// Ends the process by the signal that was caught, if any, so that a shell stops the script around it too.
void pass_on_signal();

}  // namespace tenon::cli
