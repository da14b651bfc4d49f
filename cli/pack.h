#pragma once

#include "cli/flags.h"
#include "codegen/plan.h"
#include "codegen/weights/source.h"

namespace tenon::cli {

/// Writes the plan's weight image under a progress bar. After Ctrl-C it leaves no part of it.
void pack(const codegen::Plan& plan, const codegen::WeightSource& weights, const fs::path& image,
          int threads);

}  // namespace tenon::cli
