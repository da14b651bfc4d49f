// Lets what is encoded go a chunk of rows at a time, so that only values which tokens share are stored whole.
#pragma once

#include <vector>

#include "codegen/plan.h"

namespace tenon::codegen {

/// The plan's kernels, grouped into the longest sweeps in which no row waits for another.
std::vector<Kernel> group_into_sweeps(const Plan& plan);

}  // namespace tenon::codegen
