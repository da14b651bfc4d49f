// For reading a checkpoint's settings. What would change a result and is not supported is refused by name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/error.h"
#include "host/text/document.h"

namespace tenon::host {

inline constexpr std::string_view kRemoveIt = "to do without it, remove it from a copy of the folder";

/// Refuses a setting unless it is absent, empty, or the value that the JSON text `harmless` spells. False
/// counts as 0.
void allow_only(const text::Setting& setting, std::string_view harmless, std::string_view remedy = kRemoveIt);

/// The items of a list, or a single value as the only one.
std::vector<text::Setting> one_or_many(const text::Setting& setting);

/// One token id or a list of them.
std::vector<std::int32_t> ids_of(const text::Setting& setting);

}  // namespace tenon::host
