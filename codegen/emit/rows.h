#pragma once

#include "codegen/emit/names.h"
#include "codegen/emit/symbols.h"
#include "codegen/emit/writer.h"
#include "codegen/plan.h"

namespace tenon::codegen {

/// Writes the loop over rows of a kernel of kind kRows.
void emit_rows(const Plan& plan, const Names& names, Symbols& symbols, const Kernel& kernel, Writer& out);

}  // namespace tenon::codegen
