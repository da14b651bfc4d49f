// A checkpoint's small files. Faults throw tenon::host::Error.
#pragma once

#include <filesystem>
#include <string>

namespace tenon::host::text {

/// A link whose target is gone counts, or the settings in it would silently be lost.
bool file_exists(const std::filesystem::path& file);

std::string read_file(const std::filesystem::path& file);

}  // namespace tenon::host::text
