#include "codegen/passes/slide.h"

#include <algorithm>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

[[noreturn]] void refuse(std::string_view reason) {
  throw Error("this model cannot slide, because {}\n  leave out --slide, and start again from a shorter text",
              reason);
}

/// Which values carry a rotation that attention has not yet turned into a distance.
std::vector<bool> find_rotated(const Graph& graph) {
  std::vector<bool> rotated(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.shape.tokens != graph.streamed) continue;
    if (node.op == Op::kPosition) refuse("it reads each token's own position, as learned positions do");
    std::span<const int> inputs = node.inputs;
    if (node.op == Op::kAttention) inputs = inputs.subspan(rotated[inputs[0]] == rotated[inputs[1]] ? 2 : 0);
    rotated[id] =
        node.op == Op::kAngle || std::ranges::any_of(inputs, [&](int input) { return rotated[input]; });
    constexpr Op kMixing[] = {Op::kContract, Op::kUnfold, Op::kAttention,
                              Op::kCarry,    Op::kRepeat, Op::kOutput};
    if (rotated[id] && std::ranges::contains(kMixing, node.op)) {
      refuse("its positions do more than rotate queries and keys");
    }
  }
  return rotated;
}

/// Which parts of score expressions read a position, and not only a distance.
std::vector<bool> find_absolute(const Graph& graph) {
  std::vector<bool> absolute;
  for (const Node& node : graph.nodes) {
    const bool inherits = std::ranges::any_of(node.inputs, [&](int input) { return absolute[input]; });
    const bool is_absolute = node.op == Op::kPosition && node.attributes.fn != Fn::kDistance;
    absolute.push_back(is_pairwise(node.shape) && (is_absolute || inherits));
  }
  return absolute;
}

}  // namespace

Graph slide(const Graph& graph, int sinks) {
  if (!graph.streams()) throw Error("--slide applies to decoders, and this model is an encoder");
  const int capacity = graph.streamed.extent;
  if (sinks < 0 || sinks > std::min(layout::kMaxSinks, capacity - 1)) {
    throw Error("a context of {} tokens can keep 0 to {} sinks, not {}", capacity,
                std::min(layout::kMaxSinks, capacity - 1), sinks);
  }
  const std::vector<bool> rotated = find_rotated(graph);
  const std::vector<bool> absolute = find_absolute(graph);
  // Each value of a token that stands no later than the context's end.
  std::vector<int> at_end(graph.size());
  return rewrite(graph, [&](Graph& out, Node node, int id) {
    ir::Attributes& attributes = node.attributes;
    if (node.op == Op::kAttention && node.shape.tokens == graph.streamed) {
      if (absolute[graph[id].inputs[3]]) refuse("its scores read absolute positions");
      if (attributes.causal && (attributes.window == 0 || attributes.window > capacity)) {
        attributes.window = capacity - sinks;
        attributes.count = sinks;
        if (sinks > 0) node.inputs.push_back(at_end[graph[id].inputs[0]]);
      }
    }
    const int same = at_end[id] = out.add(node);
    if (!rotated[id] || node.op == Op::kTap) return same;
    std::ranges::transform(graph[id].inputs, node.inputs.begin(), [&](int input) { return at_end[input]; });
    if (node.op == Op::kAngle) attributes.count = capacity;
    if (!node.label.empty()) node.label += "_at_end";
    at_end[id] = out.add(std::move(node));
    return same;
  });
}

}  // namespace tenon::codegen
