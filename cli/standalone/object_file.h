// What g++'s output for a Cortex-M says about code and stack.
#pragma once

#include <string_view>

#include "codegen/budget.h"

namespace tenon::cli {

/// `object` was compiled with -ffunction-sections, and `call_graph` is from -fcallgraph-info=su.
///
/// The stack is that of the deepest chain of calls. A call through a pointer is taken to reach any inner
/// function whose address the object takes. The frames of the caller's own hooks come on top.
codegen::Compiled measure_object(std::string_view object, std::string_view call_graph);

}  // namespace tenon::cli
