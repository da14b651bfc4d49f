// What generated code should give, by the interpreter, and how far from that it may be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/interpreter.h"

namespace tenon::codegen {

/// As all tolerances and errors here, a share of a value's largest element.
inline constexpr double kExactTolerance = 1e-4;

std::string tap_name(std::string_view name, int index);
/// "hidden" for "hidden.3", and for "hidden".
std::string tap_label(const std::string& name);

/// An output, or one occurrence of a tap.
struct Result {
  std::string name;
  int node;
  friend auto operator<=>(const Result&, const Result&) = default;
};

/// All taps in the order that the model computes them, then the outputs.
std::vector<Result> results_in_order(const Graph& graph);
std::vector<std::string> names_in_order(const Graph& graph);

/// The outputs and the taps, by name.
Arrays interpret(const Graph& graph, const WeightSource& weights, const Arrays& inputs,
                 const Interpreter::Disturbance& disturbance = {});

struct Comparison {
  std::string name;
  double error;
  double tolerance;

  [[nodiscard]] bool differs() const { return error > tolerance; }
};

/// Of those `names` that are expected.
std::vector<Comparison> compare(const std::vector<std::string>& names, const Arrays& actual,
                                const Arrays& expected, double tolerance);

/// Raises each tolerance to three times the error that noise gives that value. One run can be lucky, the more
/// so the fewer elements a value has, so they go on while anything differs.
void allow_rounding(std::vector<Comparison>& comparisons, const Arrays& expected,
                    const std::function<Arrays()>& noisy_run);

}  // namespace tenon::codegen
