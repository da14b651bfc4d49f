#include "codegen/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

TensorName tensor_name(const ir::GraphView& view, int id) {
  if (id == kNone) return {};
  const ir::Path& step = view.paths[id];
  TensorName name = tensor_name(view, step.parent);
  std::string& tail = name.loop == kNone ? name.before : name.after;
  if (step.parent != kNone) tail += '.';
  if (step.loop == kNone) {
    tail += step.word != nullptr ? step.word : std::to_string(step.index);
    return name;
  }
  if (name.loop != kNone) throw Error("the scope {} of one loop is used to name another", name.at(0));
  return {name.before, step.loop, step.index, step.stride, ""};
}

}  // namespace

std::string TensorName::at(int pass) const {
  return loop == kNone ? before : fmt::format("{}{}{}", before, index + (stride * pass), after);
}

int Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return size() - 1;
}

std::vector<int> Graph::ports(std::initializer_list<Op> ops) const {
  std::vector<int> ids;
  for (int id = 0; id < size(); ++id) {
    if (std::ranges::find(ops, nodes[id].op) != ops.end()) ids.push_back(id);
  }
  std::ranges::stable_sort(ids, {}, [&](int id) { return std::tie(nodes[id].line, nodes[id].label); });
  return ids;
}

Graph import_graph(const ir::GraphView& view) {
  Graph graph{.streamed = view.streamed, .settings = view.settings};
  for (const ir::Node& from : view.nodes) {
    Node node{.op = from.op,
              .shape = *from.shape,
              .attributes = from.attributes,
              .label = from.label,
              .line = from.line};
    std::ranges::copy_if(from.inputs, std::back_inserter(node.inputs),
                         [](int input) { return input != kNone; });
    const TensorName name = tensor_name(view, from.path);
    if (from.op == Op::kParameter) node.name = name;
    if (from.op == Op::kUnused) graph.unused.push_back(name);
    if (from.op == Op::kCarry) graph.passes[from.attributes.loop] = from.attributes.count;
    if (from.op == Op::kConstant) {
      const auto numbers = view.numbers.subspan(std::exchange(node.attributes.begin, 0), node.shape.width());
      node.numbers.assign(numbers.begin(), numbers.end());
      if (node.label.empty()) node.label = name.at(0).substr(name.at(0).rfind('.') + 1);
    }
    graph.add(std::move(node));
  }
  return graph;
}

Graph rewrite(const Graph& old, const std::function<int(Graph&, Node, int)>& rule) {
  Graph graph = old;
  graph.nodes.clear();
  std::vector<int> renumbered;
  for (int id = 0; id < old.size(); ++id) {
    Node node = old[id];
    for (int& input : node.inputs) input = renumbered[input];
    renumbered.push_back(rule(graph, std::move(node), id));
  }
  return graph;
}

bool is_pairwise(const Shape& shape) { return shape.tokens.name == "pairs"; }

bool gathers_by_position(const Graph& graph, const Node& node) {
  return node.op == Op::kGather && graph[node.inputs[1]].op == Op::kPosition && !is_pairwise(node.shape);
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> axes;
  if (shape.has_tokens()) axes.emplace_back(shape.tokens.name);
  for (int axis = 0; axis < shape.rank; ++axis) {
    axes.push_back(fmt::format("{}<{}>", shape.features[axis].name, shape.features[axis].extent));
  }
  return fmt::format("[{}]", fmt::join(axes, ", "));
}

std::string describe(const Node& node) {
  const ir::Attributes& a = node.attributes;
  const bool label_counts = node.op == Op::kConstant || node.op == Op::kTokens || node.op == Op::kInput ||
                            node.op == Op::kOutput || node.op == Op::kTap;
  // Stored images hold a hash of this text, which has no place for a dilation of 1.
  const std::string dilation = a.dilation == 1 ? "" : fmt::format(" dilation {}", a.dilation);
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {:a} {} {} {} {:a} {}{}",
                     std::to_underlying(node.op), to_string(node.shape), std::to_underlying(a.fn), a.axis,
                     a.begin, a.kept, a.stride, a.before, a.after, a.causal, a.window, a.count, a.value,
                     node.name.at(0), node.name.stride, std::to_underlying(node.format),
                     fmt::join(node.numbers, " "), label_counts ? node.label : "", dilation);
}

}  // namespace tenon::codegen
