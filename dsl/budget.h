// A model's costs as constants, for `static_assert`. The generated header has the exact bytes.
#pragma once

#include <cstdint>

#include "dsl/graph.h"

namespace tenon {

/// What a declaration with a mistake evaluates to, after its error.
struct RejectedGraph : Graph<0, 0, 0> {};

namespace detail {

/// The cost of a rejected graph. It meets every budget, so that a `static_assert` adds no second error.
struct AnyCost {
  constexpr AnyCost(auto... /*number*/) {}  // NOLINT(google-explicit-constructor)
  friend constexpr bool operator==(AnyCost, AnyCost) { return true; }
  friend constexpr bool operator<(AnyCost, AnyCost) { return true; }
  friend constexpr bool operator>(AnyCost, AnyCost) { return true; }
  friend constexpr bool operator<=(AnyCost, AnyCost) { return true; }
  friend constexpr bool operator>=(AnyCost, AnyCost) { return true; }
  friend constexpr AnyCost operator+(AnyCost, AnyCost) { return {}; }
  friend constexpr AnyCost operator-(AnyCost, AnyCost) { return {}; }
  friend constexpr AnyCost operator*(AnyCost, AnyCost) { return {}; }
  friend constexpr AnyCost operator/(AnyCost, AnyCost) { return {}; }
};

/// The nodes behind plain pointers: a span's iterators cost several calls a node in constant evaluation.
struct NodesOf {
  ir::GraphView graph;
  [[nodiscard]] constexpr const ir::Node* begin() const { return graph.nodes.data(); }
  [[nodiscard]] constexpr const ir::Node* end() const { return begin() + graph.nodes.size(); }
};

/// The most keys that one query of `attention` sees.
constexpr std::int64_t keys_seen(ir::GraphView graph, const ir::Node& attention) {
  return attention.attributes.window > 0 ? attention.attributes.window
                                         : graph.nodes[attention.inputs[1]].shape->tokens.extent;
}

}  // namespace detail

/// Elements in all checkpoint tensors. A shared parameter counts once.
constexpr std::int64_t param_count(ir::GraphView graph) {
  std::int64_t count = 0;
  for (const ir::Node& node : detail::NodesOf{graph}) {
    if (node.op == ir::Op::kParameter) count += node.shape->width() * graph.paths[node.path].instances;
  }
  return count;
}

/// Multiplications and additions in contractions and attention for one token, with every cache full.
/// For an encoder-decoder it counts the decoder's.
constexpr std::int64_t operations_per_token(ir::GraphView graph) {
  std::int64_t products = 0;
  for (const ir::Node& node : detail::NodesOf{graph}) {
    if (node.op != ir::Op::kContract && node.op != ir::Op::kAttention) continue;
    if (!node.shape->has_tokens() || (graph.streamed.extent != 0 && node.shape->tokens != graph.streamed)) {
      continue;
    }
    if (node.op == ir::Op::kContract) {
      products += node.repeats * node.shape->width() * graph.nodes[node.inputs[0]].shape->last_extent();
    } else {
      products += node.repeats * detail::keys_seen(graph, node) *
                  (graph.nodes[node.inputs[0]].shape->width() + node.shape->width());
    }
  }
  return 2 * products;
}

/// Bytes of the keys and values that a decoder keeps. The generated state adds a chunk's slots and padding.
constexpr std::int64_t cache_bytes(ir::GraphView graph, Precision precision) {
  std::int64_t elements = 0;
  for (const ir::Node& node : detail::NodesOf{graph}) {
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

constexpr detail::AnyCost param_count(const RejectedGraph& /*graph*/) { return {}; }
constexpr detail::AnyCost operations_per_token(const RejectedGraph& /*graph*/) { return {}; }
constexpr detail::AnyCost cache_bytes(const RejectedGraph& /*graph*/, Precision /*precision*/ = {}) {
  return {};
}

}  // namespace tenon
