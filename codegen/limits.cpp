#include "codegen/limits.h"

#include <algorithm>
#include <span>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

constexpr double kMaxTensorElements = 0x1p36;
constexpr double kMaxElementsInAll = 0x1p56;  // Of one value, over all tokens and layers.

void require_count(std::int64_t count, std::int64_t most, std::string_view what) {
  if (count > most) throw Error("the model has {} {}, and the most is {}", count, what, most);
}

/// A token axis may have any bound, as long as no cache holds all of it.
void require_modest_reach(const Graph& graph, const Node& node, std::optional<int> context) {
  const ir::Attributes& a = node.attributes;
  if (node.op == Op::kUnfold) {
    require_count(std::max({a.stride, a.before, a.after}), kMaxExtent, "tokens in a stride or a padding");
    require_count(std::int64_t{node.shape.features[0].extent} * a.dilation, kMaxExtent, "tokens in a window");
  }
  if (node.op != Op::kAttention) return;
  const Axis keys = graph[node.inputs[1]].shape.tokens;
  const bool streams = keys == graph.streamed;
  const int bound = streams || !graph.streams() ? context.value_or(keys.extent) : keys.extent;
  require_count(streams && a.window > 0 ? a.window : bound, kMaxTokens, "tokens in a cache");
}

}  // namespace

void require_within_limits(const Graph& graph, std::optional<int> context) {
  int layers = 1;
  for (const auto& [loop, passes] : graph.passes) layers = std::max(layers, passes);
  require_count(layers, kMaxLayers, "layers");
  require_count(std::min(graph.settings.chunk, graph.streamed.extent), kMaxExtent, "tokens in a chunk");

  for (const Node& node : graph.nodes) {
    require_modest_reach(graph, node, context);
    const Shape& shape = node.shape;
    const auto require = [&](double count, double most, std::string_view what) {
      if (count <= most) return;
      throw Error("the model has a value of shape {}, with {:.0f} elements{}, and the most is {:.0f}",
                  to_string(shape), count, what, most);
    };
    double elements = 1;  // The product may not fit an integer.
    for (const Axis& axis : std::span(shape.features).first(shape.rank)) {
      require(axis.extent, kMaxExtent, " along one axis");
      elements *= axis.extent;
    }
    require(elements, shape.has_tokens() ? kMaxExtent : kMaxTensorElements,
            shape.has_tokens() ? " a token" : "");
    if (shape.has_tokens() && !is_pairwise(shape)) {
      require(elements * std::max(shape.tokens.extent, context.value_or(0)) * layers, kMaxElementsInAll,
              " over all tokens and layers");
    }
  }
}

}  // namespace tenon::codegen
