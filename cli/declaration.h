// From a declaration's source to its graph, by compiling and loading it.
#pragma once

#include <vector>

#include "cli/flags.h"
#include "codegen/graph.h"

namespace tenon::cli {

struct Declaration {
  codegen::Graph graph;
  std::vector<fs::path> sources;  ///< Every file that the compiler read.
};

/// Throws if it does not compile, is past a limit, or has no use for one of the flags' macros.
Declaration compile_declaration(const fs::path& file, const ModelFlags& flags);

}  // namespace tenon::cli
