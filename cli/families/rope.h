// The settings of rotary positions, in their old and new spellings.
#pragma once

#include "cli/families/config.h"
#include "cli/families/fields.h"

namespace tenon::cli {

struct Rope {
  double base;
  Fields scaling;  ///< Of a `models::RopeScaling`.
};

/// `context` is `max_position_embeddings`, or its default.
Rope read_rope(const Config& config, int context);

}  // namespace tenon::cli
