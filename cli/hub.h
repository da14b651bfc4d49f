#pragma once

#include <functional>
#include <string>

#include "cli/flags.h"

namespace tenon::cli {

/// Whether `text` has the form owner/name, and names nothing on the disk.
bool is_hub_id(const std::string& text);

/// The folder of a Hugging Face model in the hub's cache. What is not there is fetched with the hub's own
/// client; where that fails, a snapshot serves as long as it has its config and any weights that are wanted.
/// `vet` sees the folder before weights are downloaded, and may throw to spare that.
fs::path hub_snapshot(const std::string& id, bool with_weights,
                      const std::function<void(const fs::path&)>& vet = {});

}  // namespace tenon::cli
