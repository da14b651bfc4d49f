// Lets a program call a model whose signature it learns only at run time.
#pragma once

#include <string>

#include "codegen/emit/api.h"

namespace tenon::codegen {

/// `any_whole` and `any_step`, which pass arrays of inputs and outputs on as the model's own arguments.
std::string emit_adapters(const Api& api);

}  // namespace tenon::codegen
