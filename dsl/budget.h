// A model's costs as constants, for `static_assert`. The generated header has the exact bytes.
#pragma once

#include <cstdint>

#include "dsl/graph.h"

namespace tenon {
namespace detail {

/// The most keys that one query of `attention` sees.
constexpr std::int64_t keys_seen(ir::GraphView graph, const ir::Node& attention) {
  return attention.attributes.window > 0 ? attention.attributes.window
                                         : graph.nodes[attention.inputs[1]].shape->tokens.extent;
}

}  // namespace detail

/// Elements in all checkpoint tensors. A shared parameter counts once.
constexpr std::int64_t param_count(ir::GraphView graph) {
  std::int64_t count = 0;
  for (const ir::Node& node : graph.nodes) {
    if (node.op == ir::Op::kParameter) count += node.shape->width() * graph.paths[node.path].instances;
  }
  return count;
}

/// Multiplications and additions in contractions and attention for one token, with every cache full.
/// For an encoder-decoder it counts the decoder's.
constexpr std::int64_t operations_per_token(ir::GraphView graph) {
  std::int64_t products = 0;
  for (const ir::Node& node : graph.nodes) {
    if (!node.shape->has_tokens() || (graph.streamed.extent != 0 && node.shape->tokens != graph.streamed))
      continue;
    if (node.op == ir::Op::kContract) {
      products += node.repeats * node.shape->width() * graph.nodes[node.inputs[0]].shape->last_extent();
    } else if (node.op == ir::Op::kAttention) {
      products += node.repeats * detail::keys_seen(graph, node) *
                  (graph.nodes[node.inputs[0]].shape->width() + node.shape->width());
    }
  }
  return 2 * products;
}

/// Bytes of the keys and values that a decoder keeps. The generated state adds a chunk's slots and padding.
constexpr std::int64_t cache_bytes(ir::GraphView graph, Precision precision) {
  std::int64_t elements = 0;
  for (const ir::Node& node : graph.nodes) {
    if (node.op != ir::Op::kAttention || node.shape->tokens != graph.streamed) continue;
    const std::int64_t row =
        graph.nodes[node.inputs[1]].shape->width() + graph.nodes[node.inputs[2]].shape->width();
    elements += node.repeats * detail::keys_seen(graph, node) * row;
  }
  return elements * (precision == Precision::exact ? 4 : 2);
}

constexpr std::int64_t cache_bytes(ir::GraphView graph) {
  return cache_bytes(graph, graph.settings.precision);
}

}  // namespace tenon
