// Results that are worth keeping between commands. An entry's name is a hash of all that it depends on, and
// it appears whole or not at all, so commands can share the cache and it is never stale.
#pragma once

#include <string>
#include <string_view>

#include "cli/flags.h"

namespace tenon::cli {

/// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

/// $XDG_CACHE_HOME, or ~/.cache.
fs::path user_cache_folder();

/// Where the entry of a kind with this key lies, whether or not it is there yet.
fs::path cache_entry(std::string_view kind, std::string_view key, std::string_view extension);

/// The path of a file in the cache that holds `text`.
fs::path cached_text(std::string_view text, std::string_view extension);

/// Changes whenever the file does. Unlike a hash of a checkpoint, it costs nothing.
std::string file_identity(const fs::path& file);

}  // namespace tenon::cli
