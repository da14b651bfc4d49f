#pragma once

#include "codegen/files.h"
#include "codegen/plan.h"
#include "codegen/weights/source.h"

namespace tenon::codegen {

/// Writes the plan's weight image, holding one matrix at a time. The bytes do not depend on `threads`.
void pack_weights(const Plan& plan, const WeightSource& weights, const fs::path& path, int threads);

}  // namespace tenon::codegen
