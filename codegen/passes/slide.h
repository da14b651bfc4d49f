#pragma once

#include "codegen/graph.h"

namespace tenon::codegen {

/// Lets a decoder go on past the bound of its streamed axis. Each attention that would see more keys than
/// that sees its first `sinks` tokens and a window of the latest, as if the window came right after the
/// sinks.
///
/// Keys keep the rotation of their true positions, so none is ever rewritten. Against the sinks, a second
/// copy of the query is rotated as if it stood at the end of the context. Throws for any other use of
/// positions.
Graph slide(const Graph& graph, int sinks);

}  // namespace tenon::codegen
