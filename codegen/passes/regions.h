#pragma once

#include "codegen/plan.h"

namespace tenon::codegen {

/// Lists what a decoder's state holds, and finds how far its rings can be rewound.
StateDescription describe_state(const Plan& plan);

}  // namespace tenon::codegen
