#pragma once

#include <cstddef>
#include <vector>

#include "codegen/plan.h"

namespace tenon::codegen {

/// Gives each place an offset such that those in use at the same time do not overlap. Returns the bytes
/// needed.
std::size_t pack_by_lifetime(std::vector<Place*> places, std::size_t gap = 0);

/// Puts each stored value in the state, in the arena, or in memory that lasts for one row.
Memory plan_memory(const Plan& plan);

}  // namespace tenon::codegen
