// The instruction sets that generated source can be compiled for. The source and the image are the same for
// all.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::codegen {

/// Of every target. Contraction would let the two compilers, and a loop and its tail, round differently.
inline constexpr const char* kCommonFlags[] = {"-O2", "-ffp-contract=off", "-fno-math-errno",
                                               "-fno-exceptions", "-fno-rtti"};

struct Target {
  std::string name;
  std::vector<std::string> flags;  ///< With others, Highway may silently fall to a lower level.
  bool runs_here = false;
  std::string compiler;  ///< A command that usually builds for it on an x86 host. Empty for the host's own.
  bool microcontroller = false;  ///< Whether flash and RAM are scarce.
};

/// The same list on every host. Within an architecture, the best comes first.
std::vector<Target> all_targets();

/// "native" is the best that this processor runs.
Target find_target(std::string_view name);

bool is_microcontroller(std::string_view name);

}  // namespace tenon::codegen
