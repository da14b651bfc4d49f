#include "codegen/compile.h"

#include <algorithm>

#include "codegen/passes/arena.h"
#include "codegen/passes/expand.h"
#include "codegen/passes/fuse.h"
#include "codegen/passes/lower.h"
#include "codegen/passes/rates.h"
#include "codegen/passes/regions.h"
#include "codegen/passes/schedule.h"
#include "codegen/passes/simplify.h"
#include "codegen/passes/slide.h"
#include "codegen/passes/sweeps.h"
#include "codegen/passes/tiles.h"
#include "codegen/passes/weight_layout.h"

namespace tenon::codegen {
namespace {

/// The choices that every later pass follows.
Plan settle(const Graph& graph, const Options& options) {
  Plan plan;
  plan.precision = options.precision.value_or(graph.settings.precision);
  plan.int8_cache = options.int8_cache;
  plan.profile = options.profile;
  plan.guards = options.guards;
  plan.straight_line = is_tiny(graph);
  plan.unrolled = plan.straight_line && !options.small_code;
  plan.axes = find_token_axes(graph);
  const int chunk = options.chunk.value_or(graph.settings.chunk);
  plan.chunk = choose_chunk(graph, chunk, plan.straight_line || options.small_chunk);
  plan.encoder_chunk = choose_encoder_chunk(plan.axes.longest_besides(graph.streamed), chunk);
  plan.context = options.sinks || !graph.streams() ? 0 : options.context.value_or(find_context(graph));
  return plan;
}

void size_kernels(Plan& plan) {
  plan.tiles = choose_tiles(plan);
  plan.memory = plan_memory(plan);
}

/// A sweep keeps all that it reads and writes whole alive together, which can cost more than it saves.
void sweep_if_smaller(Plan& plan) {
  std::vector<Kernel> kernels = group_into_sweeps(plan);
  if (std::ranges::count(kernels, kNone, &Kernel::sweep) == std::ssize(kernels)) return;
  Plan swept = plan;
  swept.kernels = std::move(kernels);
  size_kernels(swept);
  if (swept.needs().scratch_bytes < plan.needs().scratch_bytes) plan = std::move(swept);
}

}  // namespace

Graph reference_graph(const Graph& graph, const Options& options) {
  const Graph bounded = detach_taps(options.context ? set_context(graph, *options.context) : graph, true);
  return canonicalise(options.sinks ? slide(bounded, *options.sinks) : bounded);
}

Plan compile(Graph graph, const Options& options, const WeightSource& weights) {
  const bool taps = options.taps.value_or(graph.settings.taps);
  if (options.context) graph = set_context(graph, *options.context);
  if (!options.own_precisions) graph = drop_own_precisions(graph);
  const std::uint64_t model = fingerprint(canonicalise(detach_taps(graph, false)));
  graph = canonicalise(unwrap_angles(fold_literals(detach_taps(graph, taps))));
  if (options.sinks) graph = canonicalise(slide(graph, *options.sinks));
  weights.require_fit(graph);

  Plan plan = settle(graph, options);
  graph = expand_contractions(graph, plan.straight_line);
  if (plan.straight_line) graph = number_taps(expand_tiny_attention(graph, plan.chunk, taps));
  graph = canonicalise(introduce_state(graph, plan.chunk));
  if (!plan.straight_line) graph = merge_projections(graph, choose_formats(graph, plan.precision, weights));

  plan.graph = std::move(graph);
  plan.rates = find_rates(plan.graph);
  plan.fusion = fuse(plan.graph, plan.rates);
  plan.kernels = schedule(plan.graph, plan.rates, plan.fusion);
  plan.weights = lay_out_weights(plan, model);
  size_kernels(plan);
  sweep_if_smaller(plan);
  plan.state = describe_state(plan);
  return plan;
}

}  // namespace tenon::codegen
