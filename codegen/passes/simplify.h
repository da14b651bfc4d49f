// Passes that keep a graph within the language, so the interpreter can check each of them.
#pragma once

#include "codegen/graph.h"

namespace tenon::codegen {

/// Lets every parameter follow the precision of the model.
Graph drop_own_precisions(const Graph& graph);

/// Bounds the streamed axis at `tokens`.
Graph set_context(const Graph& graph, int tokens);

/// Gives the taps of each name the indices `begin + stride x pass`, which count them in the order that they
/// run.
Graph number_taps(Graph graph);

/// Takes taps off the path of the data. Those that are kept become ends of their own, numbered by name.
Graph detach_taps(const Graph& graph, bool keep);

/// Computes functions of plain numbers.
Graph fold_literals(const Graph& graph);

/// An angle wraps at a full turn, late in a stream. Where that could show, it becomes a plain product.
Graph unwrap_angles(const Graph& graph);

/// Drops dead nodes, merges equal ones, and numbers the rest by a walk from the outputs. Compilers evaluate
/// arguments in different orders; after this pass the graph no longer shows which one traced it.
Graph canonicalise(const Graph& graph);

}  // namespace tenon::codegen
