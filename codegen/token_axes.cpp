#include "codegen/token_axes.h"

#include <algorithm>
#include <limits>

#include "codegen/error.h"
#include "runtime/state_layout.h"

namespace tenon::codegen {
namespace {

using enum TokenAxis::Length;

bool changes_length(const Node& node) {
  return node.op == Op::kPrepend ||
         (node.op == Op::kUnfold && !ir::keeps_length(node.attributes, node.shape.features[0].extent));
}

/// The axis that `node` makes of the one at `source`.
TokenAxis axis_from(const Node& node, int source, const TokenAxes& axes) {
  if (axes.all[source].length == kFixed) return {node.shape.tokens, kFixed};
  const ir::Attributes& a = node.attributes;
  const std::int64_t spare = node.op == Op::kUnfold ? ir::spare(a, node.shape.features[0].extent) : 0;
  return {node.shape.tokens, kDerived, source, static_cast<int>(spare), a.stride};
}

[[noreturn]] void refuse_unknown(Axis tokens) {
  throw Error("no input that the outputs depend on has the token axis {}<{}>, so its length is unknown",
              tokens.name, tokens.extent);
}

}  // namespace

int TokenAxes::place_of(Axis axis) const {
  const auto found = std::ranges::find(all, axis, &TokenAxis::axis);
  return found == all.end() ? kNone : static_cast<int>(found - all.begin());
}

void TokenAxes::derive(std::vector<std::int64_t>& lengths) const {
  for (std::size_t place = 0; place < all.size(); ++place) {
    if (all[place].length == kFixed) lengths[place] = all[place].axis.extent;
    if (all[place].length != kDerived) continue;
    lengths[place] = layout::unfolded_length(static_cast<std::int32_t>(lengths[all[place].source]),
                                             all[place].spare, all[place].stride);
  }
}

int TokenAxes::shortest(Axis axis) const {
  std::vector<int> least(all.size(), 1);
  for (auto place = std::ssize(all) - 1; place >= 0; --place) {
    const TokenAxis& derived = all[place];
    if (derived.length != kDerived) continue;
    least[derived.source] =
        std::max(least[derived.source], ((least[place] - 1) * derived.stride) - derived.spare);
  }
  return least[place_of(axis)];
}

int TokenAxes::longest_besides(Axis axis) const {
  int longest = 0;
  for (const TokenAxis& other : all) {
    if (other.axis != axis) longest = std::max(longest, other.axis.extent);
  }
  return longest;
}

TokenAxes find_token_axes(const Graph& graph) {
  TokenAxes axes;
  const auto define = [&](const TokenAxis& axis, int line) {
    const int place = axes.place_of(axis.axis);
    if (place == kNone) return axes.all.push_back(axis);
    if (axes.all[place] == axis) return;
    throw Error(
        "line {}: {}<{}> gets its length in two different ways\n  give one of the two inputs another bound",
        line, axis.axis.name, axis.axis.extent);
  };
  for (const int id : graph.ports({Op::kTokens, Op::kInput})) {
    if (graph[id].shape.has_tokens()) define({graph[id].shape.tokens}, graph[id].line);
  }
  if (graph.streams() && axes.place_of(graph.streamed) == kNone) refuse_unknown(graph.streamed);

  // A value that depends on no input can be unfolded before the node that gives its axis a length.
  std::vector<const Node*> waiting;
  const auto source_of = [&](const Node* node) {
    return axes.place_of(graph[node->inputs.back()].shape.tokens);
  };
  const auto next_ready = [&] {
    return std::ranges::find_if(waiting, [&](const Node* node) { return source_of(node) != kNone; });
  };
  for (const Node& node : graph.nodes) {
    const Axis tokens = node.shape.tokens;
    const auto derives = [&](const Node& other) {
      return other.shape.tokens == tokens && changes_length(other);
    };
    if (node.attributes.fn == Fn::kLearnedToken && axes.place_of(tokens) == kNone &&
        std::ranges::none_of(graph.nodes, derives)) {
      define({tokens, kFixed}, node.line);
    }
    if (changes_length(node)) waiting.push_back(&node);
    for (auto next = next_ready(); next != waiting.end(); next = next_ready()) {
      define(axis_from(**next, source_of(*next), axes), (*next)->line);
      waiting.erase(next);
    }
  }
  for (const Node& node : graph.nodes) {
    if (node.shape.has_tokens() && !is_pairwise(node.shape) && axes.place_of(node.shape.tokens) == kNone) {
      refuse_unknown(node.shape.tokens);
    }
  }
  if (axes.all.size() > layout::kMaxTokenAxes) {
    throw Error("the model has {} token axes, and the most is {}", axes.all.size(), layout::kMaxTokenAxes);
  }
  return axes;
}

int vocabulary_of(const Graph& graph, int tokens) {
  int rows = std::numeric_limits<int>::max();
  for (const Node& node : graph.nodes) {
    const bool looks_up = node.op == Op::kGather || node.op == Op::kEmbed;
    if (looks_up && node.inputs[1] == tokens) {
      rows = std::min(rows, graph[node.inputs[0]].shape.features[0].extent);
    }
  }
  return rows;
}

}  // namespace tenon::codegen
