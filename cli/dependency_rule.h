// Makefile rules, from which compilers and build systems learn when a file is stale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/flags.h"

namespace tenon::cli {

std::string dependency_rule(const fs::path& target, const std::vector<fs::path>& dependencies);

/// The folders that change when a file appears in `path`, or a link on the way to it turns to an older
/// target.
std::vector<fs::path> folders_to_watch(const fs::path& path);

/// Of a rule that a compiler wrote.
std::vector<fs::path> dependencies_in(std::string_view rule);

}  // namespace tenon::cli
