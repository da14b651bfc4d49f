// The value of one element, or of a vector of neighbours, as C++. Views become index arithmetic here.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "codegen/emit/names.h"
#include "codegen/emit/symbols.h"
#include "codegen/emit/writer.h"
#include "codegen/plan.h"

namespace tenon::codegen {

/// constant + the sum of factor x variable + lane_step x (the lane's place in the loop `i`).
struct Index {
  std::int64_t constant = 0;
  std::vector<std::pair<std::string, std::int64_t>> terms;
  std::int64_t lane_step = 0;

  static Index variable(std::string name) { return {.terms = {{std::move(name), 1}}}; }
  static Index lanes() { return {.lane_step = 1}; }

  /// All but the lanes; empty for 0.
  [[nodiscard]] std::string text() const;
};

/// A row, and an index for each feature axis.
struct Element {
  std::string row = "row";
  std::vector<Index> indices;
};

struct Expression {
  enum class Binding : std::uint8_t { kSum, kProduct, kPrefix, kTight };

  std::string text;
  bool is_vector = false;
  Binding binding = Binding::kTight;
  std::string wish = "term";  ///< What to call it, should it become a constant.
};

/// Where a value's rows lie: `base` is a stored value, and each row starts `offset` floats into one of its
/// rows.
struct Address {
  int base = kNone;
  std::int64_t offset = 0;
};

Address address_of(const Plan& plan, int node);
std::string pointer_to(const Plan& plan, Symbols& symbols, int node, const std::string& row);

/// The operator or function that stands for an elementwise `fn`; empty if it needs no code.
std::string_view symbol_of(Fn fn);

/// `value` as a float literal.
std::string float_literal(double value);

/// Writes the expressions of one block of code. Values that are read twice become constants in `out`.
class ExpressionWriter {
 public:
  ExpressionWriter(const Plan& plan, const Names& names, Symbols& symbols, Writer& out)
      : plan_(plan), names_(names), symbols_(symbols), out_(out) {}

  /// Says that `node` is a vector under `name`.
  void bind(int node, std::string name) { bound_[node] = std::move(name); }

  /// Reads `node`, from memory unless it is inlined.
  Expression read(int node, const Element& at);
  /// Computes an elementwise node or a view, even if it is stored.
  Expression compute(int node, const Element& at);
  /// The statement that stores `value` in `node`.
  std::string store(int node, const Element& at, const Expression& value);
  /// An elementwise function of the operands. If they have grown long, the longest becomes a constant.
  Expression combine(Fn fn, std::vector<Expression> operands);

 private:
  /// A node, a row, and an offset with its step from lane to lane.
  using Reading = std::tuple<int, std::string, std::string, std::int64_t>;

  Expression load(int node, const Shape& shape, const Element& at);
  Expression gather(const Node& node, const Element& at);
  Expression keep(const Expression& value, const std::string& wish);

  const Plan& plan_;
  const Names& names_;
  Symbols& symbols_;
  Writer& out_;
  std::map<int, std::string> bound_;
  std::map<Reading, Expression> kept_;
  std::set<std::string> locals_;
};

}  // namespace tenon::codegen
