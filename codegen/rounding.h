// What a plan's precision does to a model, imitated by noise. It tells rounding from a fault.
#pragma once

#include <random>

#include "codegen/interpreter.h"
#include "codegen/plan.h"

namespace tenon::codegen {

/// Whether any matrix or cache is kept below `exact`.
bool rounds(const Plan& plan);

/// Gives each row of a matrix or a cache the error that rounding usually leaves in a product with it. Each
/// run has new noise from `random`.
Interpreter::Disturbance rounding_of(const Plan& plan, std::mt19937& random);

}  // namespace tenon::codegen
