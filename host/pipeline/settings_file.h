// For reading a checkpoint's settings. What would change a result and is not supported is refused by name.
#pragma once

#include <string>
#include <vector>

#include "host/error.h"
#include "host/text/document.h"

namespace tenon::host {

[[noreturn]] void refuse(const text::Setting& setting);

/// Refuses a setting unless it is absent, empty or `harmless`. False counts as 0.
void allow_only(const text::Setting& setting, double harmless);

/// The items of a list, or a single value as the only one.
std::vector<text::Setting> one_or_many(const text::Setting& setting);

}  // namespace tenon::host
