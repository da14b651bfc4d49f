// Passes that bring in the ops which only generated code has: state, and products on register tiles.
#pragma once

#include <vector>

#include "codegen/graph.h"
#include "codegen/weights/source.h"
#include "runtime/layout.h"

namespace tenon::codegen {

/// Makes explicit what a step must remember: a cache for each attention, recent rows for each streamed
/// window, and a copy of each encoded input, since the caller's is gone by then.
Graph introduce_state(const Graph& graph, int chunk);

/// The format of each node, should it be used as a matrix.
std::vector<layout::Format> choose_formats(const Graph& graph, Precision precision,
                                           const WeightSource& weights);

/// Turns contractions into projections, and look-ups of ids and positions into embeds. Projections of one
/// value share a pack, and thereby become one product: queries with keys and values, a gate with its value.
Graph merge_projections(const Graph& graph, const std::vector<layout::Format>& formats);

}  // namespace tenon::codegen
