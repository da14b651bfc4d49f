// The graph as the generator holds it: a declaration's constant, copied into values that passes can rewrite.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dsl/graph.h"
#include "runtime/layout.h"

namespace tenon::codegen {

using ir::Axis;
using ir::Fn;
using ir::kNone;
using ir::Op;
using ir::Shape;

inline constexpr const char* kPrecisionNames[] = {"exact", "bf16", "int8", "int4"};

inline const char* name_of(Precision precision) { return kPrecisionNames[std::to_underlying(precision)]; }

/// A checkpoint tensor's name, which inside a loop holds the number `index + stride x pass`.
struct TensorName {
  std::string before;
  int loop = kNone;
  int index = 0;
  int stride = 0;
  std::string after;

  [[nodiscard]] std::string at(int pass) const;
  friend bool operator==(const TensorName&, const TensorName&) = default;
};

struct Node {
  Op op{};
  Shape shape;
  std::vector<int> inputs;
  ir::Attributes attributes;
  std::string label;
  TensorName name;              ///< Of a parameter.
  std::vector<double> numbers;  ///< Of a constant.
  layout::Format format{};      ///< Of the matrices of a pack or an embed.
  int line = 0;
};

struct Graph {
  std::vector<Node> nodes;  ///< Inputs come before the nodes that use them.
  Axis streamed;
  Settings settings;
  std::map<int, int> passes;       ///< Of each loop.
  std::vector<TensorName> unused;  ///< Names at or under which a checkpoint may hold more.

  const Node& operator[](int id) const { return nodes[id]; }
  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }
  [[nodiscard]] bool streams() const { return streamed.extent != 0; }
  [[nodiscard]] int passes_of(int loop) const { return loop == kNone ? 1 : passes.at(loop); }

  int add(Node node);
  /// The nodes of these ops, in the order of their lines in the declaration.
  [[nodiscard]] std::vector<int> ports(std::initializer_list<Op> ops) const;
};

/// The names of axes and the settings' words stay in `view`'s storage, which must outlive the result.
Graph import_graph(const ir::GraphView& view);

/// Rebuilds a graph node by node. `rule` gets a node whose inputs are ids in the new graph, and its old id.
/// It returns the id that stands for the node from now on, which is `graph.add(node)` to change nothing.
Graph rewrite(const Graph& old, const std::function<int(Graph& graph, Node node, int old_id)>& rule);

/// Whether the shape is that of a value inside a score expression.
bool is_pairwise(const Shape& shape);

/// How many rows of a product each token's row gives: one for each index of the axes before the last.
inline std::int64_t stacked_rows(const Shape& shape) { return shape.width() / shape.last_extent(); }

/// Whether `node` takes a table's row for each token's own position, as learned positions do.
bool gathers_by_position(const Graph& graph, const Node& node);

/// "[seq, model<512>]".
std::string to_string(const Shape& shape);

/// What a node computes, without its inputs: equal for equal operations, on any compiler and at any context.
std::string describe(const Node& node);

}  // namespace tenon::codegen
