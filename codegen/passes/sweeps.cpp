#include "codegen/passes/sweeps.h"

#include <algorithm>

namespace tenon::codegen {
namespace {

/// An observer gets each tap whole.
bool can_sweep(const Plan& plan, const Kernel& kernel) {
  return kernel.rate == Rate::kEncode && kernel.kind != Kernel::Kind::kTap &&
         kernel.tokens.extent > plan.encoder_chunk;
}

bool go_together(const Plan& plan, const Kernel& earlier, const Kernel& later) {
  return can_sweep(plan, earlier) && can_sweep(plan, later) && earlier.tokens == later.tokens &&
         earlier.loop == later.loop && !need_barrier(plan.graph, plan.fusion, earlier, later);
}

}  // namespace

std::vector<Kernel> group_into_sweeps(const Plan& plan) {
  std::vector<Kernel> kernels = plan.kernels;
  for (auto first = kernels.begin(), end = first; first != kernels.end(); first = end) {
    const auto joins = [&](const Kernel& later) {
      return std::all_of(first, end,
                         [&](const Kernel& earlier) { return go_together(plan, earlier, later); });
    };
    while (end != kernels.end() && joins(*end)) ++end;
    if (end - first == 1) continue;  // It would hand no value on.
    for (auto kernel = first; kernel != end; ++kernel)
      kernel->sweep = static_cast<int>(first - kernels.begin());
  }
  return kernels;
}

}  // namespace tenon::codegen
