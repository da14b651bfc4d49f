#pragma once

#include <string>

#include "cli/flags.h"

namespace tenon::cli {

/// Whether `text` has the form owner/name.
bool is_hub_id(const std::string& text);

/// The folder of a Hugging Face model in the hub's cache. What is not there is fetched with the hub's own
/// client.
fs::path hub_snapshot(const std::string& id, bool with_weights);

}  // namespace tenon::cli
