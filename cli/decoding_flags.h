#pragma once

#include "cli/commands/commands.h"
#include "host/pipeline/generation_settings.h"

namespace tenon::cli {

/// Lets the flags override a checkpoint's settings. Throws if they do not go together.
void apply_flags(const DecodingFlags& flags, int vocabulary, host::GenerationSettings& settings);

}  // namespace tenon::cli
