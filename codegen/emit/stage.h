#pragma once

#include <string>

#include "codegen/emit/names.h"
#include "codegen/emit/writer.h"
#include "codegen/plan.h"

namespace tenon::codegen {

/// Writes the body of the forward pass over the kernels of one rate.
void emit_stage(const Plan& plan, const Names& names, Rate rate, Writer& out);

/// One line on what a kernel does.
std::string summarise(const Plan& plan, const Names& names, const Kernel& kernel);

}  // namespace tenon::codegen
