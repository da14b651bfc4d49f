#include "codegen/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tenon::codegen {
namespace {

// As a share of a row's root mean square. They count the rounding of both factors.
constexpr double kProductErrors[] = {0, 0.0025, 0.011, 0.086};

void add_noise(std::span<double> row, double share, std::mt19937& random) {
  const double energy = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  const double deviation = share * std::sqrt(energy / static_cast<double>(row.size()));
  std::normal_distribution<double> noise;  // The Hadamard transform sums many errors into each.
  for (double& value : row) value += deviation * noise(random);
}

/// Of the model, or of any parameter that has its own.
Precision lowest_precision(const Plan& plan) {
  Precision lowest = plan.precision;
  for (const Node& node : plan.graph.nodes) lowest = std::max(lowest, node.attributes.precision);
  return lowest;
}

}  // namespace

bool rounds(const Plan& plan) { return plan.int8_cache || lowest_precision(plan) != Precision::exact; }

Interpreter::Disturbance rounding_of(const Plan& plan, std::mt19937& random) {
  const Precision cache = plan.int8_cache ? Precision::int8 : std::min(plan.precision, Precision::bf16);
  return [&random, cache, matrix = lowest_precision(plan)](Op reader, std::span<double> row) {
    add_noise(row, kProductErrors[static_cast<int>(reader == Op::kAttention ? cache : matrix)], random);
  };
}

}  // namespace tenon::codegen
