#pragma once

#include <string>
#include <vector>

namespace tenon::cli {

/// Runs a program, found on the PATH, without a shell. All that it prints goes to stderr. Returns whether it
/// succeeded. Given an `activity`, a terminal shows a bar meanwhile, and what the program printed afterwards.
/// Ctrl-C ends the program and throws Interrupted.
bool run_program(std::vector<std::string> arguments, const std::string& activity = "");

struct Captured {
  bool succeeded;
  std::string printed;
};

/// The same, but nothing is shown.
Captured run_quietly(std::vector<std::string> arguments);

}  // namespace tenon::cli
