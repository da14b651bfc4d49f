#include "codegen/weights/packer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "codegen/error.h"
#include "codegen/interpreter.h"
#include "codegen/tasks.h"
#include "codegen/weights/panel.h"
#include "runtime/image.h"

namespace tenon::codegen {
namespace {

using layout::kPanelOutputs;

std::vector<float> evaluate(const Plan& plan, const WeightSource& weights, int node, int pass) {
  const Array value = Interpreter(plan.graph, weights).constant(node, pass);
  return {value.values.begin(), value.values.end()};
}

/// The rows of a packed matrix, panel by panel. Parameters come straight from their source as they are
/// needed.
class Panels {
 public:
  Panels(const Plan& plan, const WeightSource& weights, const WeightEntry& entry, int pass)
      : graph_(plan.graph), weights_(weights), pass_(pass) {
    for (const std::vector<int>& part : entry.parts) {
      for (int row = 0; row < graph_[part[0]].shape.features[0].extent; row += kPanelOutputs) {
        for (const int node : part) starts_.emplace_back(node, row);
      }
      for (const int node : part) {
        if (graph_[node].op == Op::kParameter) continue;
        computed_[node] = evaluate(plan, weights, node, pass);
        // Infinity serves a table of masks, but quantising would turn it into a number.
        const auto fits = [&](float value) {
          return layout::is_quantised(entry.matrix.format) ? std::isfinite(value) : !std::isnan(value);
        };
        if (std::ranges::all_of(computed_[node], fits)) continue;
        throw Error(
            "a matrix {} that the declaration computes holds NaN or infinity\n"
            "  only `exact` and `bf16` keep infinity; for a mask, a large negative number serves too",
            to_string(graph_[node].shape));
      }
    }
  }

  [[nodiscard]] std::vector<float> rows(int panel) const {
    const auto [id, row] = starts_[panel];
    const Node& node = graph_[id];
    const std::int64_t inputs = node.shape.last_extent();
    std::vector<float> values(std::min(kPanelOutputs, node.shape.features[0].extent - row) * inputs);
    if (node.op == Op::kParameter) {
      weights_.read(node.name.at(pass_), node.shape, row * inputs, values);
    } else {
      std::copy_n(computed_.at(id).begin() + (row * inputs), values.size(), values.begin());
    }
    return values;
  }

 private:
  const Graph& graph_;
  const WeightSource& weights_;
  int pass_;
  std::vector<std::pair<int, int>> starts_;
  std::map<int, std::vector<float>> computed_;
};

/// Each input's share of the squared weights, from an even sample of the panels. Each output has its own
/// scale, so each counts the same.
std::vector<double> input_energies(const layout::Matrix& matrix, const Panels& panels) {
  constexpr int kSampledPanels = 128;
  std::vector<double> energies(matrix.inputs);
  // An odd step reaches both a gate and its value.
  for (int panel = 0; panel < matrix.panels; panel += (matrix.panels / kSampledPanels) | 1) {
    const std::vector<float> rows = panels.rows(panel);
    for (std::size_t first = 0; first < rows.size(); first += energies.size()) {
      const auto row = std::span(rows).subspan(first, energies.size());
      const double whole = std::inner_product(row.begin(), row.end(), row.begin(), 1e-60);
      for (std::size_t input = 0; input < row.size(); ++input) {
        energies[input] += static_cast<double>(row[input]) * row[input] / whole;
      }
    }
  }
  return energies;
}

/// Mixing gives every input the same error, so an input with large weights would set that error for all. The
/// factors move some of each input's excess from its weights to its values: three quarters where the weights
/// are far coarser than the values, else a quarter. Their signs are random, or a row with a large mean would
/// mix into one spike.
std::vector<float> choose_factors(const layout::Matrix& matrix, const Panels& panels) {
  constexpr double kMaxFactor = 8;
  std::vector<double> energies = input_energies(matrix, panels);
  const double usual = (std::accumulate(energies.begin(), energies.end(), 0.0) / matrix.inputs) + 1e-60;
  energies.resize(matrix.padded_inputs(), usual);
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the standard fixes its sequence, as images need.
  std::mt19937 signs;
  std::vector<float> factors;
  for (const double energy : energies) {
    // Unlike pow, this is exact on every machine.
    const double root = std::sqrt(std::sqrt(std::sqrt(energy / usual)));
    const double size =
        std::clamp(matrix.format == layout::Format::kInt4 ? root * root : root, 1 / kMaxFactor, kMaxFactor);
    factors.push_back(static_cast<float>(signs() % 2 == 0 ? size : -size));
  }
  return factors;
}

std::vector<std::uint8_t> encode_entry(const Plan& plan, const WeightSource& weights,
                                       const WeightEntry& entry, int pass, int threads) {
  std::vector<std::uint8_t> bytes(layout::whole_lines(entry.place.bytes));
  const auto start_with = [&](const std::vector<float>& values) {
    std::ranges::copy(std::as_bytes(std::span(values)), reinterpret_cast<std::byte*>(bytes.data()));
  };
  if (!entry.is_matrix) {
    start_with(evaluate(plan, weights, entry.parts[0][0], pass));
    return bytes;
  }
  const layout::Matrix& matrix = entry.matrix;
  const Panels panels(plan, weights, entry, pass);
  const std::vector<float> factors =
      layout::is_quantised(matrix.format) ? choose_factors(matrix, panels) : std::vector<float>{};
  start_with(factors);
  share_tasks(threads, matrix.panels, [&](int panel, int /*worker*/) {
    encode_panel(matrix, panels.rows(panel), factors, &bytes[matrix.panel_offset(panel)]);
  });
  return bytes;
}

}  // namespace

void pack_weights(const Plan& plan, const WeightSource& weights, const fs::path& path, int threads,
                  const std::function<void(double)>& report) {
  std::map<std::size_t, std::pair<const WeightEntry*, int>> by_offset;
  for (const WeightEntry& entry : plan.weights.entries) {
    for (int pass = 0; pass < plan.graph.passes_of(entry.loop); ++pass) {
      by_offset[entry.place.offset + (pass * entry.place.stride)] = {&entry, pass};
    }
  }

  OutputFile file(path);
  layout::Checksum checksum;
  for (const auto& [offset, item] : by_offset) {
    if (report) report(static_cast<double>(offset) / static_cast<double>(plan.weights.bytes));
    const std::vector<std::uint8_t> bytes = encode_entry(plan, weights, *item.first, item.second, threads);
    checksum.add(bytes.data(), bytes.size());
    file.write(offset, std::as_bytes(std::span(bytes)));
  }
  const layout::ImageHeader header{
      .layout = plan.weights.hash, .bytes = plan.weights.bytes, .checksum = checksum.value()};
  file.write(0, std::as_bytes(std::span(&header, 1)));
  file.commit();
}

}  // namespace tenon::codegen
