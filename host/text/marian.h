#pragma once

#include <filesystem>

#include "host/text/document.h"
#include "host/text/pipeline.h"

namespace tenon::host::text {

/// source.spm splits the text, and vocab.json numbers the pieces. `config` is tokenizer_config.json.
void read_marian(Pipeline& pipeline, const std::filesystem::path& folder, const Setting& config);

}  // namespace tenon::host::text
