#pragma once

#include <functional>

#include "codegen/files.h"
#include "codegen/plan.h"
#include "codegen/weights/source.h"

namespace tenon::codegen {

/// Writes the plan's weight image, holding one matrix at a time. The bytes do not depend on `threads`.
/// `report` hears what share is written, and may throw to give up.
void pack_weights(const Plan& plan, const WeightSource& weights, const fs::path& path, int threads,
                  const std::function<void(double)>& report = {});

}  // namespace tenon::codegen
