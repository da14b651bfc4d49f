// Where the compiler, Tenon's headers and those of its libraries are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace tenon::cli {

/// The folder that holds dsl/, models/ and runtime/.
fs::path tenon_root();

/// Throws if the command and what it compiles would disagree about the types that pass between them.
void require_fresh_command();

/// The folders of Hana and Highway, unless the compiler searches them anyway.
std::vector<fs::path> dependency_includes();

/// The folder that holds hwy/.
fs::path highway_folder();
fs::path highway_licence();

/// By its path, or on the PATH.
std::optional<fs::path> find_program(const fs::path& name);

/// $TENON_CXX, else the compiler that built Tenon.
fs::path find_compiler();

/// Changes whenever the compiler does.
std::string compiler_identity(const fs::path& compiler);

}  // namespace tenon::cli
