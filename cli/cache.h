// Results that are worth keeping between commands. An entry's name is a hash of all that it depends on, and
// it appears whole or not at all, so commands can share the cache and it is never stale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/flags.h"

namespace tenon::cli {

/// $XDG_CACHE_HOME, or ~/.cache.
fs::path user_cache_folder();

/// $TENON_CACHE, or `tenon` in the user's cache folder.
fs::path cache_root();

/// Where the entry of a kind with this key lies, whether or not it is there yet.
fs::path cache_entry(std::string_view kind, std::string_view key, std::string_view extension);

/// The path of a file in the cache that holds `text`.
fs::path cached_text(std::string_view text, std::string_view extension);

/// Notes what an entry is, for `tenon cache list`.
void write_label(const fs::path& entry, std::string_view label);
std::string label_of(const fs::path& entry);

/// Whether the last part of `path` has a name that the cache gives.
bool is_cache_name(const fs::path& path);

/// The files that Tenon wrote, unfinished ones included. The folder may hold others.
std::vector<fs::path> cache_files();

}  // namespace tenon::cli
