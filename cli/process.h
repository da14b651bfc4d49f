#pragma once

#include <string>
#include <vector>

namespace tenon::cli {

/// Runs a program, found on the PATH, without a shell. All that it prints goes to stderr. Returns whether it
/// succeeded.
bool run_program(std::vector<std::string> arguments);

}  // namespace tenon::cli
