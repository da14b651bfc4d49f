// A saved state together with the ids that it holds, so that a later command can reuse a prefix of them.
#pragma once

#include "cli/session.h"
#include "host/pipeline/text_pipeline.h"

namespace tenon::cli {

/// Does nothing if the file is absent or empty, and throws if it is anything but this model's state.
void restore_state(const fs::path& file, Session& session, host::TextPipeline& pipeline);

/// Replaces only a saved state, and only with a whole one.
void save_state(const fs::path& file, Session& session, const host::TextPipeline& pipeline);

}  // namespace tenon::cli
