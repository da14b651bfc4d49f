#include "codegen/interpreter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "codegen/scalar.h"
#include "codegen/token_axes.h"

namespace tenon::codegen {
namespace {

using Index = std::array<std::int64_t, ir::kMaxRank>;

std::int64_t offset_of(const Shape& shape, std::int64_t row, const Index& index) {
  std::int64_t offset = shape.has_tokens() ? row : 0;
  for (int axis = 0; axis < shape.rank; ++axis) offset = (offset * shape.features[axis].extent) + index[axis];
  return offset;
}

/// An array and its shape.
struct Operand {
  const Shape& shape;
  std::shared_ptr<const Array> array;

  double operator()(std::int64_t row, const Index& index) const {
    return array->values[offset_of(shape, row, index)];
  }
};

/// The array whose elements are `element(row, index)`.
template <class Element>
Array tabulate(const Shape& shape, std::int64_t rows, const Element& element) {
  Array result{rows, {}};
  result.values.reserve(rows * shape.width());
  for (std::int64_t row = 0; row < rows; ++row) {
    Index index{};
    for (std::int64_t left = shape.width(); left > 0; --left) {
      result.values.push_back(element(row, index));
      for (int axis = shape.rank - 1; axis >= 0 && ++index[axis] == shape.features[axis].extent; --axis) {
        index[axis] = 0;
      }
    }
  }
  return result;
}

Index inserted(Index index, int axis, std::int64_t value) {
  for (int later = ir::kMaxRank - 1; later > axis; --later) index[later] = index[later - 1];
  index[axis] = value;
  return index;
}

template <class Term>
double fold(Fn fn, std::int64_t count, const Term& term) {
  double result = term(0);
  for (std::int64_t place = 1; place < count; ++place) result = apply_scalar(fn, result, term(place));
  return result;
}

double pool(Fn fn, const Operand& x, const Index& index) {
  const std::int64_t rows = x.array->rows;
  const auto term = [&](std::int64_t row) { return x(row, index); };
  if (fn == Fn::kFirst || fn == Fn::kLast) return term(fn == Fn::kFirst ? 0 : rows - 1);
  return fn == Fn::kMean ? fold(Fn::kAdd, rows, term) / static_cast<double>(rows) : fold(fn, rows, term);
}

/// What each op means, one element at a time.
double element(const Node& node, const std::vector<Operand>& in, std::int64_t row, Index index) {
  const ir::Attributes& a = node.attributes;
  const int last = node.shape.rank - 1;
  switch (node.op) {
    case Op::kLiteral: return a.value;
    case Op::kIota: return static_cast<double>(index[0]);
    case Op::kAngle: {
      if (a.count > 0) row = std::min<std::int64_t>(row, a.count - 1);
      const double angle = static_cast<double>(row) * in[0](0, index);
      return row < layout::kPlainAnglePositions ? static_cast<float>(angle) : angle;
    }
    case Op::kGather: {
      const double place = std::min(std::fmax(in[1](row, {}), 0.0), in[0].shape.features[0].extent - 1.0);
      return in[0](0, inserted(index, 0, static_cast<std::int64_t>(place)));
    }
    case Op::kContract: {
      const double* weights = &in[1].array->values[offset_of(in[1].shape, 0, {index[last], 0})];
      index[last] = 0;
      return std::inner_product(weights, weights + in[1].shape.last_extent(),
                                &in[0].array->values[offset_of(in[0].shape, row, index)], 0.0);
    }
    case Op::kMap: {
      const auto operand = [&](std::size_t place) { return place < in.size() ? in[place](row, index) : 0; };
      return apply_scalar(a.fn, operand(0), operand(1), operand(2));
    }
    case Op::kReduce:
      return fold(a.fn, in[0].shape.features[a.axis].extent,
                  [&](std::int64_t place) { return in[0](row, inserted(index, a.axis, place)); });
    case Op::kBroadcast: {
      Index kept{};
      for (int axis = 0, next = 0; axis <= last; ++axis) {
        if ((a.kept >> axis & 1) != 0) kept[next++] = index[axis];
      }
      return in[0](row, kept);
    }
    case Op::kTranspose: std::swap(index[last], index[last - 1]); return in[0](row, index);
    case Op::kSlice: index[a.axis] += a.begin; return in[0](row, index);
    case Op::kConcat:
      if (index[last] < in[0].shape.last_extent()) return in[0](row, index);
      index[last] -= in[0].shape.last_extent();
      return in[1](row, index);
    case Op::kUnfold: {
      const std::int64_t from = (row * a.stride) - a.before + (index[0] * std::int64_t{a.dilation});
      std::shift_left(index.begin(), index.end(), 1);
      return from >= 0 && from < in[0].array->rows ? in[0](from, index) : 0;
    }
    case Op::kPool: return pool(a.fn, in[0], index);
    case Op::kPrepend: return row == 0 ? in[0](0, index) : in[1](row - 1, index);
    default: throw std::logic_error("the interpreter runs only the ops of the language");
  }
}

/// Turns each column of `scores` into weights that add up to one.
void softmax_columns(Array& scores, std::int64_t columns) {
  for (std::int64_t column = 0; column < columns; ++column) {
    const auto at = [&](std::int64_t row) -> double& { return scores.values[(row * columns) + column]; };
    const double peak = fold(Fn::kMax, scores.rows, at);
    for (std::int64_t row = 0; row < scores.rows; ++row) at(row) = std::exp(at(row) - peak);
    const double total = fold(Fn::kAdd, scores.rows, at);
    for (std::int64_t row = 0; row < scores.rows; ++row) at(row) /= total;
  }
}

}  // namespace

Interpreter::Interpreter(const Graph& graph, const WeightSource& weights, Arrays inputs, Listener listener)
    : graph_(graph),
      weights_(weights),
      inputs_(std::move(inputs)),
      listener_(std::move(listener)),
      rates_(find_rates(graph)),
      known_(graph.size()) {}

Arrays Interpreter::run(Disturbance disturbance) {
  disturbance_ = std::move(disturbance);
  const TokenAxes axes = find_token_axes(graph_);
  std::vector<std::int64_t> lengths(axes.all.size());
  for (const int id : graph_.ports({Op::kTokens, Op::kInput})) {
    if (graph_[id].shape.has_tokens()) {
      lengths[axes.place_of(graph_[id].shape.tokens)] = inputs_.at(graph_[id].label).rows;
    }
  }
  axes.derive(lengths);
  for (std::size_t place = 0; place < lengths.size(); ++place) {
    lengths_.emplace_back(axes.all[place].axis, lengths[place]);
  }

  Arrays outputs;
  for (const int id : graph_.ports({Op::kOutput})) outputs[graph_[id].label] = *value_of(id);
  for (const int id : graph_.ports({Op::kTap})) {
    if (listener_ && rates_.varies_in[id] == kNone) value_of(id);
  }
  return outputs;
}

Array Interpreter::constant(int id, int pass) {
  pass_ = pass;
  Array result = compute(id);
  forget([](int) { return true; });
  return result;
}

Interpreter::Value Interpreter::value_of(int id) {
  if (known_[id]) return known_[id];
  Value value = std::make_shared<const Array>(compute(id));
  if (graph_[id].op != Op::kParameter) known_[id] = value;  // Together they might not fit in memory.
  return value;
}

Interpreter::Value Interpreter::operand_of(const Node& node, std::size_t place) {
  const int input = node.inputs[place];
  const bool is_packed = node.op == Op::kGather
                             ? place == 0
                             : (node.op == Op::kContract || node.op == Op::kAttention) && place > 0;
  if (!disturbance_ || !is_packed) return value_of(input);
  Array changed = *value_of(input);
  const std::size_t width = graph_[input].shape.last_extent();
  for (std::size_t first = 0; first < changed.values.size(); first += width) {
    disturbance_(node.op, std::span(changed.values).subspan(first, width));
  }
  return std::make_shared<const Array>(std::move(changed));
}

Array Interpreter::compute(int id) {
  const Node& node = graph_[id];
  switch (node.op) {
    case Op::kTokens:
    case Op::kInput: return inputs_.at(node.label);
    case Op::kParameter: return parameter(node);
    case Op::kConstant: return {1, node.numbers};
    case Op::kPosition: return positions(node);
    case Op::kScore: return pairing_.scores;
    case Op::kAttention: return attend(id);
    case Op::kRepeat: return repeat(node);
    case Op::kTap:
      if (listener_) listener_(id, rates_.varies_in[id] == kNone ? 0 : pass_, *value_of(node.inputs[0]));
      [[fallthrough]];
    case Op::kReshape:
    case Op::kOutput: return *value_of(node.inputs[0]);
    default: break;
  }
  std::vector<Operand> operands;
  operands.reserve(node.inputs.size());
  for (const int input : node.inputs)
    operands.push_back({graph_[input].shape, operand_of(node, operands.size())});
  return tabulate(node.shape, rows_of(node.shape),
                  [&](std::int64_t row, const Index& index) { return element(node, operands, row, index); });
}

Array Interpreter::parameter(const Node& node) const {
  std::vector<float> values(node.shape.width());
  weights_.read(node.name.at(pass_), node.shape, 0, values);
  return {1, {values.begin(), values.end()}};
}

Array Interpreter::positions(const Node& node) const {
  return tabulate(node.shape, rows_of(node.shape), [&](std::int64_t row, const Index&) {
    switch (node.attributes.fn) {
      case Fn::kQuery: return static_cast<double>(pairing_.query);
      case Fn::kKey: return static_cast<double>(pairing_.keys[row]);
      case Fn::kDistance: return static_cast<double>(pairing_.distances[row]);
      default: return static_cast<double>(row);
    }
  });
}

Array Interpreter::repeat(const Node& node) {
  const int loop = node.attributes.loop;
  const int carry = node.inputs[0];
  const int outer_pass = pass_;  // Another loop's body may be the first to ask for this one's result.
  Value current = value_of(graph_[carry].inputs[0]);
  for (int pass = 0; pass < node.attributes.count; ++pass) {
    forget([&](int id) { return rates_.varies_in[id] == loop; });
    pass_ = pass;
    known_[carry] = current;
    current = value_of(node.inputs[1]);
    for (const int id : graph_.ports({Op::kTap})) {
      if (listener_ && rates_.varies_in[id] == loop) value_of(id);
    }
  }
  pass_ = outer_pass;
  return *current;
}

std::int64_t Interpreter::Pairing::list_keys(const ir::Attributes& mask, std::int64_t key_count) {
  const std::int64_t end = mask.causal ? query + 1 : key_count;
  const std::int64_t first = mask.window > 0 ? std::max<std::int64_t>(end - mask.window, 0) : 0;
  const std::int64_t sinks = std::min<std::int64_t>(mask.count, first);
  keys.clear();
  distances.clear();
  for (std::int64_t place = 0; place < sinks + end - first; ++place) {
    keys.push_back(place < sinks ? place : first + place - sinks);
    distances.push_back(place - sinks + first - query);  // The window follows right after the sinks.
  }
  return sinks;
}

Array Interpreter::attend(int id) {
  const Node& node = graph_[id];
  const Operand queries{graph_[node.inputs[0]].shape, value_of(node.inputs[0])};
  const Operand keys{graph_[node.inputs[1]].shape, operand_of(node, 1)};
  const Operand values{graph_[node.inputs[2]].shape, operand_of(node, 2)};
  const Operand sink_queries{queries.shape, value_of(node.inputs[node.attributes.count > 0 ? 4 : 0])};
  const Shape& pairs = graph_[node.inputs[3]].shape;
  const std::int64_t heads = pairs.width();
  const std::int64_t group = heads / keys.shape.features[0].extent;
  const std::int64_t key_count = keys.array->rows;

  // The expression may read a value that needs another attention, so the state is put back afterwards.
  const Pairing outer = pairing_;
  std::int64_t& query = pairing_.query;
  const std::vector<std::int64_t>& seen = pairing_.keys;
  const auto forget_pairs = [&] { forget([&](int other) { return rates_.rate[other] == Rate::kPair; }); };

  Array result{queries.array->rows, {}};
  Array all_weights{result.rows, std::vector<double>(listener_ ? result.rows * heads * key_count : 0)};
  for (query = 0; query < result.rows; ++query) {
    const std::int64_t sinks = pairing_.list_keys(node.attributes, key_count);
    pairing_.scores = tabulate(pairs, std::ssize(seen), [&](std::int64_t key, const Index& head) {
      const Operand& asking = key < sinks ? sink_queries : queries;
      return node.attributes.value * fold(Fn::kAdd, keys.shape.last_extent(), [&](std::int64_t feature) {
               return asking(query, {head[0], feature}) * keys(seen[key], {head[0] / group, feature});
             });
    });
    forget_pairs();
    Array weights = *value_of(node.inputs[3]);
    softmax_columns(weights, heads);
    const Array row = tabulate(node.shape, 1, [&](std::int64_t, const Index& index) {
      return fold(Fn::kAdd, weights.rows, [&](std::int64_t key) {
        return weights.values[(key * heads) + index[0]] * values(seen[key], {index[0] / group, index[1]});
      });
    });
    result.values.append_range(row.values);
    for (std::int64_t place = 0; listener_ && place < weights.rows * heads; ++place) {
      all_weights.values[(((query * heads) + (place % heads)) * key_count) + seen[place / heads]] =
          weights.values[place];
    }
  }
  pairing_ = outer;
  forget_pairs();
  if (listener_) listener_(id, rates_.varies_in[id] == kNone ? 0 : pass_, all_weights);
  return result;
}

std::int64_t Interpreter::rows_of(const Shape& shape) const {
  if (!shape.has_tokens()) return 1;
  if (is_pairwise(shape)) return pairing_.scores.rows;
  return std::ranges::find(lengths_, shape.tokens, &std::pair<Axis, std::int64_t>::first)->second;
}

void Interpreter::forget(const std::function<bool(int)>& stale) {
  for (int id = 0; id < graph_.size(); ++id) {
    if (known_[id] && stale(id)) known_[id].reset();
  }
}

}  // namespace tenon::codegen
