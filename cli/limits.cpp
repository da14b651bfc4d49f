#include "cli/limits.h"

#include <algorithm>
#include <span>

namespace tenon::cli {
namespace {

constexpr double kMaxTensorElements = 0x1p36;
constexpr double kMaxElementsInAll = 0x1p56;  // Of one value, over all tokens and layers.

}  // namespace

void require_within_limits(const codegen::Graph& graph, const ModelFlags& flags) {
  int layers = 1;
  for (const auto& [loop, passes] : graph.passes) layers = std::max(layers, passes);
  if (layers > kMaxLayers)
    throw Error("{} has {} layers, and the most is {}", flags.model, layers, kMaxLayers);

  for (const codegen::Node& node : graph.nodes) {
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
