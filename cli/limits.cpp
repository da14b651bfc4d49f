#include "cli/limits.h"

#include <algorithm>
#include <span>

namespace tenon::cli {
namespace {

constexpr double kMaxTensorElements = 0x1p36;
constexpr double kMaxElementsInAll = 0x1p56;  // Of one value, over all tokens and layers.

void require_count(std::int64_t count, std::int64_t most, std::string_view what, const ModelFlags& flags) {
  if (count > most) throw Error("{} has {} {}, and the most is {}", flags.model, count, what, most);
}

/// A token axis may have any bound, as long as no cache holds all of it.
void require_modest_reach(const codegen::Graph& graph, const codegen::Node& node, const ModelFlags& flags) {
  const ir::Attributes& a = node.attributes;
  if (node.op == ir::Op::kUnfold) {
    require_count(std::max({a.stride, a.before, a.after}), kMaxExtent, "tokens in a stride or a padding",
                  flags);
  }
  if (node.op != ir::Op::kAttention) return;
  const codegen::Axis keys = graph[node.inputs[1]].shape.tokens;
  const bool streams = keys == graph.streamed;
  const int bound = streams || !graph.streams() ? flags.options.context.value_or(keys.extent) : keys.extent;
  require_count(streams && a.window > 0 ? a.window : bound, kMaxTokens, "tokens in a cache", flags);
}

}  // namespace

void require_within_limits(const codegen::Graph& graph, const ModelFlags& flags) {
  int layers = 1;
  for (const auto& [loop, passes] : graph.passes) layers = std::max(layers, passes);
  require_count(layers, kMaxLayers, "layers", flags);
  require_count(std::min(graph.settings.chunk, graph.streamed.extent), kMaxExtent, "tokens in a chunk",
                flags);

  for (const codegen::Node& node : graph.nodes) {
    require_modest_reach(graph, node, flags);
    const codegen::Shape& shape = node.shape;
    const auto require = [&](double count, double most, std::string_view what) {
      if (count <= most) return;
      throw Error("{} has a value of shape {}, with {:.0f} elements{}, and the most is {:.0f}", flags.model,
                  codegen::to_string(shape), count, what, most);
    };
    double elements = 1;  // The product may not fit an integer.
    for (const codegen::Axis& axis : std::span(shape.features).first(shape.rank)) {
      require(axis.extent, kMaxExtent, " along one axis");
      elements *= axis.extent;
    }
    require(elements, shape.has_tokens() ? kMaxExtent : kMaxTensorElements,
            shape.has_tokens() ? " a token" : "");
    if (shape.has_tokens() && !codegen::is_pairwise(shape)) {
      require(elements * std::max(shape.tokens.extent, flags.options.context.value_or(0)) * layers,
              kMaxElementsInAll, " over all tokens and layers");
    }
  }
}

}  // namespace tenon::cli
