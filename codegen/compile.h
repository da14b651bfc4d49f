#pragma once

#include <optional>

#include "codegen/graph.h"
#include "codegen/plan.h"
#include "codegen/weights/source.h"

namespace tenon::codegen {

/// What is not given comes from the declaration's settings.
struct Options {
  std::optional<Precision> precision;
  std::optional<int> context;
  std::optional<int> chunk;
  std::optional<bool> taps;
  std::optional<int> sinks;  ///< If given, a full context slides and keeps so many first tokens.
  bool int8_cache = false;
  bool own_precisions = true;  ///< Whether a parameter that states a precision keeps it.
  bool profile = false;
  bool guards = false;
  bool small_code = false;   ///< Whether a tiny model keeps its loops. Its image and memory stay the same.
  bool small_chunk = false;  ///< Whether a decoder that names no chunk takes only a few tokens in a pass.
};

/// The declared graph under the options that change its meaning, for the interpreter: with its taps.
Graph reference_graph(const Graph& graph, const Options& options);

/// Checks that `weights` fit the graph, and plans the code. Of the weights it reads only names, shapes and
/// types.
Plan compile(Graph graph, const Options& options, const WeightSource& weights);

}  // namespace tenon::codegen
