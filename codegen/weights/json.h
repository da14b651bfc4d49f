// The JSON of weights: shard indexes and the headers of safetensors files.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "codegen/files.h"

namespace tenon::codegen {

/// The limit of the safetensors format on its header, which serves for an index too.
inline constexpr std::uint64_t kMaxJsonBytes = 100'000'000;

/// `where` names the text in errors. Repeated keys and deep nesting are refused.
nlohmann::json parse_json_object(std::string_view text, const std::string& where);
nlohmann::json read_json_object(const fs::path& path);

}  // namespace tenon::codegen
