#pragma once

namespace tenon::cli {

inline constexpr int kBadInput = 2;

/// Runs the command that the arguments name, and returns its exit code.
int run_command_line(int argc, char** argv);

}  // namespace tenon::cli
