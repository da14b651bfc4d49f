#include "codegen/verification.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <tuple>

#include "codegen/error.h"
#include "codegen/passes/rates.h"

namespace tenon::codegen {
namespace {

double relative_error(const std::string& name, const std::vector<double>& actual,
                      const std::vector<double>& expected) {
  if (actual.size() != expected.size()) {
    throw Error("{} has {} values, but the reference has {}", name, actual.size(), expected.size());
  }
  double error = 0;
  double largest = std::numeric_limits<double>::min();
  for (std::size_t place = 0; place < actual.size(); ++place) {
    if (actual[place] != expected[place] && !std::isfinite(actual[place] - expected[place])) return HUGE_VAL;
    if (!std::isfinite(expected[place])) continue;
    error = std::max(error, std::abs(actual[place] - expected[place]));
    largest = std::max(largest, std::abs(expected[place]));
  }
  return error / largest;
}

}  // namespace

std::string tap_name(std::string_view name, int index) { return fmt::format("{}.{}", name, index); }

std::string tap_label(const std::string& name) {
  const std::size_t last = name.find_last_not_of("0123456789");
  return last != std::string::npos && name[last] == '.' ? name.substr(0, last) : name;
}

std::vector<Result> results_in_order(const Graph& graph) {
  const Rates rates = find_rates(graph);
  std::vector<std::tuple<int, int, int, Result>> taps;
  for (const int id : graph.ports({Op::kTap})) {
    const Node& tap = graph[id];
    const int loop = rates.varies_in[id];
    const auto repeat = std::ranges::find_if(graph.nodes, [&](const Node& node) {
      return node.op == Op::kRepeat && node.attributes.loop == loop;
    });
    for (int pass = 0; pass < graph.passes_of(loop); ++pass) {
      const int place = loop == kNone ? tap.inputs[0] : static_cast<int>(repeat - graph.nodes.begin()) - 1;
      taps.emplace_back(
          place, pass, tap.inputs[0],
          Result{tap_name(tap.label, tap.attributes.begin + (pass * tap.attributes.stride)), id});
    }
  }
  std::ranges::sort(taps);
  auto results = taps | std::views::elements<3> | std::ranges::to<std::vector>();
  for (const int id : graph.ports({Op::kOutput})) results.push_back({graph[id].label, id});
  return results;
}

std::vector<std::string> names_in_order(const Graph& graph) {
  return results_in_order(graph) | std::views::transform(&Result::name) | std::ranges::to<std::vector>();
}

Arrays interpret(const Graph& graph, const WeightSource& weights, const Arrays& inputs,
                 const Interpreter::Disturbance& disturbance) {
  Arrays taps;
  Arrays outputs = Interpreter(graph, weights, inputs, [&](int id, int pass, const Array& value) {
                     const Node& tap = graph[id];
                     if (tap.op == Op::kTap) {
                       taps[tap_name(tap.label, tap.attributes.begin + (pass * tap.attributes.stride))] =
                           value;
                     }
                   }).run(disturbance);
  outputs.merge(taps);
  return outputs;
}

std::vector<Comparison> compare(const std::vector<std::string>& names, const Arrays& actual,
                                const Arrays& expected, double tolerance) {
  std::vector<Comparison> comparisons;
  for (const std::string& name : names) {
    if (!expected.contains(name)) continue;
    comparisons.push_back(
        {name, relative_error(name, actual.at(name).values, expected.at(name).values), tolerance});
  }
  return comparisons;
}

void allow_rounding(std::vector<Comparison>& comparisons, const Arrays& expected,
                    const std::function<Arrays()>& noisy_run) {
  constexpr int kMostRuns = 16;
  for (int run = 0; run < kMostRuns && std::ranges::any_of(comparisons, &Comparison::differs); ++run) {
    const Arrays noisy = noisy_run();
    for (Comparison& value : comparisons) {
      const double moved =
          relative_error(value.name, noisy.at(value.name).values, expected.at(value.name).values);
      if (std::isfinite(moved)) value.tolerance = std::max(value.tolerance, kExactTolerance + (3 * moved));
    }
  }
}

}  // namespace tenon::codegen
