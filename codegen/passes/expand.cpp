#include "codegen/passes/expand.h"

#include <algorithm>
#include <limits>

#include "codegen/passes/rates.h"

namespace tenon::codegen {
namespace {

constexpr std::int64_t kTinyElements = 64;

Shape with_axis(Shape shape, int place, Axis axis) {
  for (int later = shape.rank++; later > place; --later) shape.features[later] = shape.features[later - 1];
  shape.features[place] = axis;
  return shape;
}

Shape without_axis(Shape shape, int place) {
  std::shift_left(shape.features.begin() + place, shape.features.begin() + shape.rank, 1);
  shape.features[--shape.rank] = {};
  return shape;
}

Shape with_first_axes_merged(Shape shape) {
  shape.features[1].extent *= shape.features[0].extent;
  return without_axis(shape, 0);
}

/// Appends nodes to a graph, as the language would.
struct Builder {
  Graph& graph;

  [[nodiscard]] int literal(double value) const {
    return graph.add({.op = Op::kLiteral, .attributes = {.value = value}});
  }

  [[nodiscard]] int broadcast(int x, const Shape& shape, int kept) const {
    return graph.add({.op = Op::kBroadcast, .shape = shape, .inputs = {x}, .attributes = {.kept = kept}});
  }

  /// The first operand has the result's shape.
  [[nodiscard]] int map(Fn fn, std::vector<int> operands, const char* label = "") const {
    const Shape shape = graph[operands[0]].shape;
    return graph.add({.op = Op::kMap,
                      .shape = shape,
                      .inputs = std::move(operands),
                      .attributes = {.fn = fn},
                      .label = label});
  }

  [[nodiscard]] int reduce(Fn fn, int x, int axis, const std::string& label) const {
    return graph.add({.op = Op::kReduce,
                      .shape = without_axis(graph[x].shape, axis),
                      .inputs = {x},
                      .attributes = {.fn = fn, .axis = axis},
                      .label = label});
  }

  [[nodiscard]] int reshape(int x, const Shape& shape) const {
    return graph.add({.op = Op::kReshape, .shape = shape, .inputs = {x}});
  }

  /// The terms have one axis more than the result.
  [[nodiscard]] int contract(int x, int matrix, const Shape& result, const std::string& label) const {
    if (result.rank == ir::kMaxRank) {
      const int merged = reshape(x, with_first_axes_merged(graph[x].shape));
      return reshape(contract(merged, matrix, with_first_axes_merged(result), label), result);
    }
    const Shape terms = with_axis(result, result.rank, graph[matrix].shape.features[1]);
    const int out_bit = 1 << (result.rank - 1);
    const int rows = broadcast(x, terms, (1 << terms.rank) - 1 - out_bit);
    return reduce(Fn::kAdd, map(Fn::kMultiply, {rows, broadcast(matrix, terms, 3 * out_bit)}), result.rank,
                  label);
  }

  void tap(const char* name, int x) const {
    graph.add({.op = Op::kTap, .shape = graph[x].shape, .inputs = {x}, .label = name});
  }

  /// [T, ..] -> [T, slot, ..]: every slot of a ring of the rows of x, for each token.
  [[nodiscard]] int all_slots(int x, Axis slots, int window) const {
    const Shape shape = with_axis(graph[x].shape, 0, slots);
    Shape ring = shape;
    ring.tokens = {};
    return broadcast(
        graph.add({.op = Op::kHistory, .shape = ring, .inputs = {x}, .attributes = {.window = window}}),
        shape, (1 << shape.rank) - 1);
  }

  /// -> [T, slot]: whether the slot holds one of the token's last `window` keys. A later token of the same
  /// chunk looks older than that, and an empty slot older than the stream.
  [[nodiscard]] int visible_slots(Axis tokens, Axis slots, int window) const {
    const Shape shape{.tokens = tokens, .rank = 1, .features = {slots}};
    const auto position = [&](int modulus) {
      return graph.add({.op = Op::kPosition,
                        .shape = {.tokens = tokens},
                        .attributes = {.fn = Fn::kToken, .count = modulus}});
    };
    const int slot = broadcast(
        graph.add({.op = Op::kIota, .shape = {.rank = 1, .features = {slots}}, .label = "slots"}), shape, 1);
    const int own_slot = broadcast(map(Fn::kIdentity, {position(slots.extent)}, "own_slot"), shape, 0);
    const int back = map(Fn::kSubtract, {own_slot, slot}, "back");
    const int wraps = map(Fn::kLess, {back, literal(0)});
    const int age = map(Fn::kWhere, {wraps, map(Fn::kAdd, {back, literal(slots.extent)}), back});
    const int oldest = broadcast(map(Fn::kMin, {position(0), literal(window - 1)}, "oldest"), shape, 0);
    return map(Fn::kLessEqual, {age, oldest}, "visible");
  }
};

}  // namespace

bool is_tiny(const Graph& graph) {
  return std::ranges::all_of(graph.nodes,
                             [](const Node& node) { return node.shape.width() <= kTinyElements; });
}

Graph expand_contractions(const Graph& graph, bool all) {
  const Rates rates = find_rates(graph);
  return rewrite(graph, [&](Graph& out, Node node, int id) {
    if (node.op != Op::kContract || rates.is_constant(id)) return out.add(std::move(node));
    // Tiles would pad each of many short rows, and such a matrix, to several times its size.
    const int matrix = graph[id].inputs[1];
    const bool is_slight = node.shape.rank > 1 && graph[matrix].shape.width() <= kTinyElements;
    if (!all && !is_slight && rates.is_constant(matrix)) return out.add(std::move(node));
    return Builder{out}.contract(node.inputs[0], node.inputs[1], node.shape, node.label);
  });
}

Graph expand_tiny_attention(const Graph& graph, int chunk, bool taps) {
  return rewrite(graph, [&](Graph& out, Node node, int) {
    if (node.op != Op::kAttention || !node.attributes.causal || node.shape.tokens != graph.streamed) {
      return out.add(std::move(node));
    }
    const int queries = node.inputs[0];
    const int window = node.attributes.window > 0 ? node.attributes.window : graph.streamed.extent;
    const Axis slots{"slot", node.attributes.window > 0 ? window + chunk - 1 : window};
    const bool plain = out[node.inputs[3]].op == Op::kScore && node.attributes.count == 0 &&
                       out[queries].shape.width() == out[node.inputs[1]].shape.width();
    if (!plain || slots.extent * std::max(out[queries].shape.width(), node.shape.width()) > kTinyElements) {
      return out.add(std::move(node));
    }

    // Shapes are [T, slot, head, feature] until the last sum.
    const Builder build{out};
    const int keys = build.all_slots(node.inputs[1], slots, window);
    const int products =
        build.map(Fn::kMultiply, {build.broadcast(queries, Shape(out[keys].shape), 0b110), keys});
    const int scores = build.map(
        Fn::kMultiply,
        {build.reduce(Fn::kAdd, products, 2, "products"), build.literal(node.attributes.value)}, "scores");
    const Shape shape = out[scores].shape;
    const int visible = build.broadcast(build.visible_slots(shape.tokens, slots, window), shape, 0b01);
    const int masked = build.map(
        Fn::kWhere, {visible, scores, build.literal(-std::numeric_limits<double>::infinity())}, "masked");
    const int peak = build.broadcast(build.reduce(Fn::kMax, masked, 0, "peak"), shape, 0b10);
    const int growth = build.map(Fn::kExp, {build.map(Fn::kSubtract, {masked, peak})}, "growth");
    const int total = build.broadcast(build.reduce(Fn::kAdd, growth, 0, "total"), shape, 0b10);
    const int weights = build.map(Fn::kDivide, {growth, total}, "weights");
    if (taps) {
      build.tap("attention.scores", scores);
      build.tap("attention.weights", weights);
    }
    const int values = build.all_slots(node.inputs[2], slots, window);
    return build.reduce(
        Fn::kAdd,
        build.map(Fn::kMultiply, {build.broadcast(weights, Shape(out[values].shape), 0b011), values}), 0,
        "context");
  });
}

}  // namespace tenon::codegen
