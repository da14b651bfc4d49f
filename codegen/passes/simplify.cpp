#include "codegen/passes/simplify.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "codegen/error.h"
#include "codegen/passes/rates.h"
#include "codegen/scalar.h"
#include "codegen/token_axes.h"

namespace tenon::codegen {
namespace {

/// Outputs first, so that the order of all that they need is settled before any tap can disturb it.
std::vector<int> ends_of(const Graph& graph) {
  std::vector<int> ends = graph.ports({Op::kOutput});
  ends.append_range(graph.ports({Op::kTap}));
  return ends;
}

/// Taps may add work, but no loop and no input: a model has the same interface with and without them.
void require_taps_add_little(const Graph& graph) {
  std::vector<bool> needed(graph.size());
  for (int id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    needed[id] = needed[id] || node.op == Op::kOutput;
    for (const int input : node.inputs) needed[input] = needed[input] || needed[id];
    if (needed[id]) continue;
    if (node.op == Op::kCarry) {
      throw Error(
          "a tap is in or after a loop of layers that no output needs\n  make that loop's result an output");
    }
    if (node.op == Op::kTokens || node.op == Op::kInput) {
      throw Error("the input {:?} is read only for a tap\n  make the tapped value an output", node.label);
    }
  }
}

/// A loop over encoded values has ended before a step begins.
void require_taps_in_step(const Graph& graph) {
  const Rates rates = find_rates(graph);
  for (const int carry : graph.ports({Op::kCarry})) {
    for (const int tap : graph.ports({Op::kTap})) {
      if (rates.varies_in[tap] != rates.varies_in[carry]) continue;
      if (rates.rate[tap] != Rate::kToken || rates.rate[carry] == Rate::kToken) continue;
      throw Error(
          "the tap {:?} follows a decoder's tokens, but its loop of layers runs before them\n"
          "  move it out of the loop",
          graph[tap].label);
    }
  }
}

/// Which values would change the result if they changed by a full turn.
std::vector<bool> find_aperiodic(const Graph& graph) {
  constexpr Op kRearranging[] = {Op::kBroadcast, Op::kReshape, Op::kTranspose,
                                 Op::kSlice,     Op::kConcat,  Op::kTap};
  constexpr Fn kShifting[] = {Fn::kAdd, Fn::kSubtract, Fn::kNegate};
  std::vector<bool> aperiodic(graph.size());
  for (int id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const Fn fn = node.attributes.fn;
    if (fn == Fn::kSin || fn == Fn::kCos) continue;
    const bool keeps_turns = node.op == Op::kMap ? std::ranges::contains(kShifting, fn)
                                                 : std::ranges::contains(kRearranging, node.op);
    for (const int input : node.inputs) aperiodic[input] = aperiodic[input] || aperiodic[id] || !keeps_turns;
  }
  return aperiodic;
}

}  // namespace

Graph drop_own_precisions(const Graph& graph) {
  return rewrite(graph, [](Graph& out, Node node, int) {
    node.attributes.precision = Precision::exact;
    node.attributes.overrides_precision = false;
    return out.add(std::move(node));
  });
}

Graph set_context(const Graph& graph, int tokens) {
  const std::vector<TokenAxis> axes = find_token_axes(graph).all;
  if (!graph.streams() && (axes.size() != 1 || axes[0].length != TokenAxis::Length::kGiven)) {
    throw Error(
        "--context needs a decoder, or an encoder whose one token axis is that of its inputs\n"
        "  change the declaration's bounds instead");
  }
  const Axis bounded_axis = graph.streams() ? graph.streamed : axes[0].axis;
  if (tokens != bounded_axis.extent &&
      std::ranges::contains(axes, Axis{bounded_axis.name, tokens}, &TokenAxis::axis)) {
    throw Error(
        "a context of {1} would make {0}<{2}> the same axis as the model's {0}<{1}>\n"
        "  choose another --context, or give one of the two another name",
        bounded_axis.name, tokens, bounded_axis.extent);
  }
  Graph bounded = rewrite(graph, [&](Graph& out, Node node, int) {
    if (node.shape.tokens == bounded_axis) node.shape.tokens.extent = tokens;
    if (gathers_by_position(out, node)) {
      const int rows = out[node.inputs[0]].shape.features[0].extent;
      if (node.shape.tokens.extent > rows) {
        throw Error(
            "a context of {} is more than the {} positions that the model has learned\n"
            "  use --context {} or less",
            tokens, rows, rows);
      }
    }
    return out.add(std::move(node));
  });
  if (graph.streams()) bounded.streamed.extent = tokens;
  return bounded;
}

Graph number_taps(Graph graph) {
  const Rates rates = find_rates(graph);
  std::map<std::string, std::vector<int>> by_name;
  for (int id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::kTap) by_name[graph[id].label].push_back(id);
  }
  for (const auto& [name, taps] : by_name) {
    int next = 0;
    std::map<int, int> next_in_loop;
    for (const int id : taps) {
      const int loop = rates.varies_in[id];
      const auto siblings =
          static_cast<int>(std::ranges::count(taps, loop, [&](int tap) { return rates.varies_in[tap]; }));
      ir::Attributes& attributes = graph.nodes[id].attributes;
      if (loop != kNone && next_in_loop.try_emplace(loop, next).second) {
        next += siblings * graph.passes_of(loop);
      }
      attributes.begin = loop == kNone ? next++ : next_in_loop[loop]++;
      attributes.stride = loop == kNone ? 0 : siblings;
    }
  }
  return graph;
}

Graph detach_taps(const Graph& graph, bool keep) {
  const Graph numbered = keep ? number_taps(canonicalise(graph)) : graph;
  if (keep) {
    require_taps_add_little(numbered);
    require_taps_in_step(numbered);
  }
  return rewrite(numbered, [&](Graph& out, Node node, int) {
    if (node.op != Op::kTap) return out.add(std::move(node));
    const int tapped = node.inputs[0];
    if (keep && is_pairwise(node.shape)) {
      throw Error("the tap \"{}\" is inside a score expression, whose values are never stored", node.label);
    }
    if (out[tapped].label.empty()) out.nodes[tapped].label = node.label;
    if (keep) out.add(std::move(node));
    return tapped;
  });
}

Graph fold_literals(const Graph& graph) {
  return rewrite(graph, [](Graph& out, Node node, int) {
    if (node.op != Op::kMap) return out.add(std::move(node));
    std::array<double, 3> operands{};
    bool all_literal = node.shape == Shape{};
    for (std::size_t place = 0; place < node.inputs.size(); ++place) {
      int& input = node.inputs[place];
      if (out[input].op == Op::kBroadcast && out[out[input].inputs[0]].op == Op::kLiteral) {
        input = out[input].inputs[0];
      }
      all_literal = all_literal && out[input].op == Op::kLiteral;
      operands[place] = out[input].attributes.value;
    }
    if (!all_literal) return out.add(std::move(node));
    return out.add(
        {.op = Op::kLiteral,
         .attributes = {.value = apply_scalar(node.attributes.fn, operands[0], operands[1], operands[2])}});
  });
}

Graph unwrap_angles(const Graph& graph) {
  const std::vector<bool> aperiodic = find_aperiodic(graph);
  return rewrite(graph, [&](Graph& out, Node node, int id) {
    if (node.op != Op::kAngle || !aperiodic[id]) return out.add(std::move(node));
    const auto widened = [&](int part, int kept) {
      return out.add(
          {.op = Op::kBroadcast, .shape = node.shape, .inputs = {part}, .attributes = {.kept = kept}});
    };
    const int position = out.add(
        {.op = Op::kPosition, .shape = {.tokens = node.shape.tokens}, .attributes = {.fn = Fn::kToken}});
    node.inputs = {widened(position, 0), widened(node.inputs[0], 1)};
    node.op = Op::kMap;
    node.attributes = {.fn = Fn::kMultiply};
    return out.add(std::move(node));
  });
}

Graph canonicalise(const Graph& graph) {
  Graph out = graph;
  out.nodes.clear();
  std::vector<int> renumbered(graph.size(), kNone);
  std::unordered_map<std::string, int> known;
  const auto place = [&](int id) {
    Node node = graph[id];
    for (int& input : node.inputs) input = renumbered[input];
    const std::string key = fmt::format("{} {} {} {} {}", describe(node), node.shape.tokens.extent,
                                        node.attributes.loop, node.name.loop, node.inputs);
    const auto [entry, is_new] = known.try_emplace(key, out.size());
    if (is_new) out.add(node);
    if (out[entry->second].label.empty()) out.nodes[entry->second].label = node.label;
    renumbered[id] = entry->second;
  };

  // An explicit stack, since unrolled layers make chains of any depth.
  std::vector<int> pending = ends_of(graph);
  std::ranges::reverse(pending);
  while (!pending.empty()) {
    const int id = pending.back();
    const auto next =
        std::ranges::find(graph[id].inputs, kNone, [&](int input) { return renumbered[input]; });
    if (next != graph[id].inputs.end()) {
      pending.push_back(*next);
      continue;
    }
    if (renumbered[id] == kNone) place(id);
    pending.pop_back();
  }

  for (int id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::kParameter && renumbered[id] == kNone) out.unused.push_back(graph[id].name);
  }
  return out;
}

}  // namespace tenon::codegen
