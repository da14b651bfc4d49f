#include "cli/interrupt.h"

#include <atomic>
#include <cstdio>

namespace tenon::cli {
namespace {

std::atomic<int> caught = 0;

}  // namespace

// Without SA_RESTART, the signal also ends a wait for input.
InterruptScope::InterruptScope() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { caught = signal; };
  action.sa_flags = SA_RESETHAND;
  sigaction(SIGINT, &action, &outer_interrupt_);
  sigaction(SIGTERM, &action, &outer_termination_);
}

InterruptScope::~InterruptScope() {
  sigaction(SIGINT, &outer_interrupt_, nullptr);
  sigaction(SIGTERM, &outer_termination_, nullptr);
}

int caught_signal() { return caught; }

void throw_if_interrupted() {
  if (interrupted()) throw Interrupted();
}

void forget_interrupt() {
  int expected = SIGINT;
  caught.compare_exchange_strong(expected, 0);
}

void pass_on_signal() {
  if (!interrupted()) return;
  static_cast<void>(std::fflush(stdout));
  static_cast<void>(std::signal(caught, SIG_DFL));
  static_cast<void>(std::raise(caught));
}

}  // namespace tenon::cli
