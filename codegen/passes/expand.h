// Rewrites contractions and attention as elementwise work where register tiles would not serve.
#pragma once

#include "codegen/graph.h"

namespace tenon::codegen {

/// Whether every value and product is so small that code without loops over features is shortest and fastest.
bool is_tiny(const Graph& graph);

/// Turns contractions into a product and a sum: all of them, or those with a matrix that is computed
/// as the model runs, or tiny and applied to several rows of each token.
Graph expand_contractions(const Graph& graph, bool all);

/// Turns streamed attention into a softmax over every slot of a ring, if the ring is tiny for chunks of
/// `chunk`. With `taps`, it exposes the scores before the mask and the weights, by slot.
Graph expand_tiny_attention(const Graph& graph, int chunk, bool taps);

}  // namespace tenon::codegen
