// How a standalone folder is built: by CMake, by make, or by a bare compiler line.
#pragma once

#include <string>
#include <vector>

#include "cli/standalone/output_folder.h"
#include "codegen/targets.h"

namespace tenon::cli {

/// CMakeLists.txt and Makefile, which are the same for all models, and the part of each for this one.
Files build_files(const std::string& name, const std::vector<std::string>& sources,
                  const codegen::Target& target);

/// `source` with the target's macros at its top, so that flags which give another target are an error.
std::string pinned_to(const codegen::Target& target, std::string source);

}  // namespace tenon::cli
