#pragma once

#include <cstdint>

#include "codegen/graph.h"
#include "codegen/plan.h"

namespace tenon::codegen {

/// Identifies what a canonical graph computes, whatever its context.
std::uint64_t fingerprint(const Graph& graph);

/// Lays the image out in the order that a pass reads it. The passes of a loop lie one after another.
WeightLayout lay_out_weights(const Plan& plan, std::uint64_t model);

}  // namespace tenon::codegen
