#include "codegen/emit/expression.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon::codegen {
namespace {

using Binding = Expression::Binding;

// Longer expressions are given a name, so that lines stay readable.
constexpr std::size_t kLongExpression = 76;

struct Spelling {
  std::string_view text;
  std::string_view result;
  Binding binding = Binding::kTight;
};

Spelling spelling(Fn fn) {
  switch (fn) {
    case Fn::kAdd: return {"+", "partial", Binding::kSum};
    case Fn::kSubtract: return {"-", "difference", Binding::kSum};
    case Fn::kMultiply: return {"*", "product", Binding::kProduct};
    case Fn::kDivide: return {"/", "quotient", Binding::kProduct};
    case Fn::kNegate: return {"-", "negated", Binding::kPrefix};
    case Fn::kMin: return {"min", "lesser"};
    case Fn::kMax: return {"max", "greater"};
    case Fn::kLess: return {"less", "is_less"};
    case Fn::kLessEqual: return {"less_equal", "is_at_most"};
    case Fn::kWhere: return {"where", "chosen"};
    case Fn::kAbs: return {"abs", "magnitude"};
    case Fn::kFloor: return {"floor", "floored"};
    case Fn::kSqrt: return {"sqrt", "root"};
    case Fn::kExp: return {"exp", "exponential"};
    case Fn::kLog: return {"log", "logarithm"};
    case Fn::kTanh: return {"tanh", "squashed"};
    case Fn::kErf: return {"erf", "error_function"};
    case Fn::kSin: return {"sin", "sine"};
    case Fn::kCos: return {"cos", "cosine"};
    default: return {"", "same"};
  }
}

std::string operand(const Expression& value, bool needs_brackets) {
  return needs_brackets ? "(" + value.text + ")" : value.text;
}

/// The offset of an element within a row of `shape`.
Index flatten(const Shape& shape, const std::vector<Index>& indices, std::int64_t start) {
  Index flat{.constant = start};
  std::int64_t stride = shape.width();
  for (int axis = 0; axis < shape.rank; ++axis) {
    stride /= shape.features[axis].extent;
    flat.constant += indices[axis].constant * stride;
    flat.lane_step += indices[axis].lane_step * stride;
    for (const auto& [name, factor] : indices[axis].terms) flat.terms.emplace_back(name, factor * stride);
  }
  return flat;
}

std::string advanced(const std::string& pointer, const Index& offset) {
  return offset.text().empty() ? pointer : pointer + " + " + offset.text();
}

std::string subscripted(const std::string& pointer, const Index& offset) {
  return pointer.starts_with('&')
             ? pointer.substr(1)
             : fmt::format("{}[{}]", pointer, offset.text().empty() ? "0" : offset.text());
}

std::string stride_argument(const Index& offset) {
  return offset.lane_step == 1 ? "" : fmt::format("<{}>", offset.lane_step);
}

Expression position(const Node& node, const std::string& row) {
  switch (node.attributes.fn) {
    case Fn::kQuery: return {"pairs.query()"};
    case Fn::kKey: return {"pairs.key()", true};
    case Fn::kDistance: return {"pairs.distance()", true};
    default:
      if (node.attributes.count == 0) return {fmt::format("to_float(pass.position({}))", row)};
      return {fmt::format("to_float(slot_of(pass.position({}), {}))", row, node.attributes.count)};
  }
}

/// The element of a view's input that stands at `at`.
Element through_view(const Node& view, Element at) {
  std::vector<Index>& indices = at.indices;
  if (view.op == Op::kSlice) indices[view.attributes.axis].constant += view.attributes.begin;
  if (view.op == Op::kTranspose) std::iter_swap(indices.end() - 1, indices.end() - 2);
  for (int axis = view.shape.rank - 1; view.op == Op::kBroadcast && axis >= 0; --axis) {
    if ((view.attributes.kept >> axis & 1) == 0) indices.erase(indices.begin() + axis);
  }
  return at;
}

}  // namespace

std::string Index::text() const {
  std::vector<std::string> parts;
  parts.reserve(terms.size() + 1);
  for (const auto& [name, factor] : terms) {
    parts.push_back(factor == 1 ? name : fmt::format("{} * {}", name, factor));
  }
  if (constant != 0) parts.push_back(std::to_string(constant));
  return fmt::to_string(fmt::join(parts, " + "));
}

Address address_of(const Plan& plan, int node) {
  Address address{node};
  for (; plan.fusion.role[address.base] == Role::kAlias; address.base = plan.graph[address.base].inputs[0]) {
    const Node& alias = plan.graph[address.base];
    if (alias.op == Op::kSlice) {
      address.offset += alias.attributes.begin * (alias.shape.width() / alias.shape.features[0].extent);
    }
  }
  return address;
}

std::string pointer_to(const Plan& plan, Symbols& symbols, int node, const std::string& row) {
  const Address address = address_of(plan, node);
  return advanced(symbols.row_of(address.base, row), {.constant = address.offset});
}

std::string_view symbol_of(Fn fn) { return spelling(fn).text; }

std::string float_literal(double value) {
  const auto single = static_cast<float>(value);
  if (std::isnan(single)) return "(kInfinity * 0)";
  if (std::isinf(single)) return single > 0 ? "kInfinity" : "-kInfinity";
  const std::string digits = fmt::to_string(single);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

Expression ExpressionWriter::read(int node, const Element& at) {
  if (bound_.contains(node)) return {bound_.at(node), true};
  if (plan_.fusion.role[node] != Role::kInline) return load(node, plan_.graph[node].shape, at);
  const Node& inlined = plan_.graph[node];
  const Index offset = flatten(inlined.shape, at.indices, 0);
  const Reading key{node, at.row, offset.text(), offset.lane_step};
  if (kept_.contains(key)) return kept_.at(key);
  std::ptrdiff_t readings = 0;
  for (const Node& reader : plan_.graph.nodes) {
    // Attentions may share a score expression, but each writes it out once.
    if (reader.op != Op::kAttention) readings += std::ranges::count(reader.inputs, node);
  }
  Expression value = compute(node, at);
  const bool trivial =
      locals_.contains(value.text) || (inlined.op != Op::kMap && !value.text.starts_with("load"));
  if (readings <= 1 || trivial) return value;
  return kept_[key] = keep(value, inlined.label.empty() ? value.wish : inlined.label);
}

Expression ExpressionWriter::compute(int node, const Element& at) {
  const Node& computed = plan_.graph[node];
  switch (computed.op) {
    case Op::kLiteral:
      return {float_literal(computed.attributes.value), false,
              std::signbit(computed.attributes.value) ? Binding::kPrefix : Binding::kTight};
    case Op::kPosition: return position(computed, at.row);
    case Op::kScore: return {"score", true};
    case Op::kProject: return {bound_.at(node), true};
    case Op::kReshape: return load(computed.inputs[0], computed.shape, at);
    case Op::kGather: return gather(computed, at);
    case Op::kAngle: {
      const Expression frequency = read(computed.inputs[0], at);
      std::string place = fmt::format("pass.position({})", at.row);
      if (computed.attributes.count > 0) {
        place = fmt::format("smaller<int64_t>({}, {})", place, computed.attributes.count - 1);
      }
      return {fmt::format("angle({}, {})", place, frequency.text), frequency.is_vector};
    }
    case Op::kMap: {
      std::vector<Expression> operands;
      operands.reserve(computed.inputs.size());
      for (const int input : computed.inputs) operands.push_back(read(input, at));
      return combine(computed.attributes.fn, operands);
    }
    default: return read(computed.inputs.back(), through_view(computed, at));
  }
}

Expression ExpressionWriter::combine(Fn fn, std::vector<Expression> operands) {
  const Spelling spelled = spelling(fn);
  if (spelled.text.empty()) return operands[0];
  const auto length = [](const Expression& value) { return value.text.size(); };
  if (std::transform_reduce(operands.begin(), operands.end(), std::size_t{0}, std::plus{}, length) >
      kLongExpression) {
    Expression& longest = *std::ranges::max_element(operands, {}, length);
    longest = keep(longest, longest.wish);
  }
  Expression result{.is_vector = std::ranges::any_of(operands, &Expression::is_vector),
                    .binding = spelled.binding,
                    .wish = std::string(spelled.result)};
  if (spelled.binding == Binding::kPrefix) {
    result.text = "-" + operand(operands[0], operands[0].binding != Binding::kTight);
  } else if (spelled.binding == Binding::kTight) {
    std::vector<std::string> arguments;
    std::ranges::transform(operands, std::back_inserter(arguments), &Expression::text);
    result.text = fmt::format("{}({})", spelled.text, fmt::join(arguments, ", "));
  } else {
    // Floats do not associate, so a right operand of the same strength keeps its brackets.
    result.text = fmt::format("{} {} {}", operand(operands[0], operands[0].binding < spelled.binding),
                              spelled.text, operand(operands[1], operands[1].binding <= spelled.binding));
  }
  return result;
}

std::string ExpressionWriter::store(int node, const Element& at, const Expression& value) {
  const Index offset = flatten(plan_.graph[node].shape, at.indices, 0);
  const std::string pointer = symbols_.row_of(node, at.row);
  if (symbols_.is_scalar(node)) return fmt::format("const float {} = {};", names_.value(node), value.text);
  if (offset.lane_step == 0) return fmt::format("{} = {};", subscripted(pointer, offset), value.text);
  return fmt::format("store{}({}, i, {});", stride_argument(offset), advanced(pointer, offset), value.text);
}

Expression ExpressionWriter::load(int node, const Shape& shape, const Element& at) {
  const Address address = address_of(plan_, node);
  const Index offset = flatten(shape, at.indices, address.offset);
  const std::string pointer = symbols_.row_of(address.base, at.row);
  if (offset.lane_step == 0 || pointer.starts_with('&')) return {subscripted(pointer, offset)};
  return {fmt::format("load{}({}, i)", stride_argument(offset), advanced(pointer, offset)), true,
          Binding::kTight, names_.value(address.base) + "_lanes"};
}

Expression ExpressionWriter::gather(const Node& node, const Element& at) {
  const int table = node.inputs[0];
  const Shape& shape = plan_.graph[table].shape;
  const int rows = shape.features[0].extent;
  Element element = at;
  Index& row = *element.indices.emplace(element.indices.begin());
  if (plan_.graph[node.inputs[1]].op == Op::kTokens) {
    row = Index::variable(fmt::format("{}[{}]", names_.value(node.inputs[1]), at.row));
    return load(table, shape, element);
  }
  const Expression index = read(node.inputs[1], {at.row, {}});
  if (!index.is_vector) {
    row = Index::variable(fmt::format("row_at<{}>({})", rows, index.text));
    return load(table, shape, element);
  }
  const std::string first =
      advanced(pointer_to(plan_, symbols_, table, at.row), flatten(shape, element.indices, 0));
  return {fmt::format("look_up<{}, {}>({}, {})", rows, shape.width() / rows, first, index.text), true};
}

Expression ExpressionWriter::keep(const Expression& value, const std::string& wish) {
  const std::string name = *locals_.insert(names_.unused(wish, locals_)).first;
  out_.line("const {} {} = {};", value.is_vector ? "Floats" : "float", name, value.text);
  return {name, value.is_vector};
}

}  // namespace tenon::codegen
