// The folder that `gen` writes to, which may also hold its user's files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace tenon::cli {

/// Text by its path within the folder.
using Files = std::map<fs::path, std::string>;

/// The first line of a file that is not generated, but copied.
inline constexpr std::string_view kCopiedMark = "Copied by Tenon. Do not edit: `tenon gen` copies it again.";

/// Throws if something is at `path` that Tenon did not write. A kind of file that has no room for a comment
/// is known by its `signature`.
void require_replaceable(const fs::path& path, std::string_view signature = "");

/// Each file appears whole or not at all. A copy that is up to date keeps its time, and causes no rebuild.
void write_files(const fs::path& folder, const Files& files);

/// Removes `path` if Tenon wrote it.
void remove_own(const fs::path& path);

}  // namespace tenon::cli
