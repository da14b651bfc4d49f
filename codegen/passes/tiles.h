// The sizes that work is cut into. They depend on shapes alone; kernels fit them to the target's registers.
#pragma once

#include "codegen/graph.h"
#include "codegen/plan.h"

namespace tenon::codegen {

/// Rows of the streamed axis that one pass takes, given the user's wish, or 0 for none.
int choose_chunk(const Graph& graph, int wish, bool few);

/// The same for what is encoded, at most `longest` rows, which goes whole unless the user wishes otherwise.
int choose_encoder_chunk(int longest, int wish);

/// Tokens that a decoder can be fed: 0 if nothing in it depends on how many came before.
int find_context(const Graph& graph);

/// Sizes each ring from its own mask, and each attention's tasks.
Tiles choose_tiles(const Plan& plan);

}  // namespace tenon::codegen
