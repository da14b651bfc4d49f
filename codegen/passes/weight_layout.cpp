#include "codegen/passes/weight_layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "codegen/error.h"
#include "codegen/hash.h"
#include "runtime/image.h"

namespace tenon::codegen {
namespace {

/// Generated code indexes it with an int.
WeightEntry array_entry(const Graph& graph, int constant) {
  const Shape& shape = graph[constant].shape;
  if (shape.width() > INT32_MAX) {
    throw Error(
        "a table of shape {} has 2^31 elements or more, which only a matrix may\n"
        "  give it two axes, and apply it with `linear`",
        to_string(shape));
  }
  return {.parts = {{constant}}, .place = {.bytes = shape.width() * sizeof(float)}};
}

WeightEntry matrix_entry(const Graph& graph, layout::Format format, std::vector<std::vector<int>> parts) {
  layout::Matrix matrix{format, graph[parts[0][0]].shape.last_extent(), 0};
  for (const std::vector<int>& part : parts) {
    matrix.panels += static_cast<int>(part.size()) *
                     layout::divide_up(graph[part[0]].shape.features[0].extent, layout::kPanelOutputs);
  }
  return {.parts = std::move(parts), .is_matrix = true, .matrix = matrix, .place = {.bytes = matrix.bytes()}};
}

WeightEntry product_entry(const Plan& plan, const Kernel& product) {
  const Shape& input = plan.graph[plan.pack_of(product)].shape;
  if (plan.max_rows(input.tokens) * stacked_rows(input) > INT32_MAX) {
    throw Error("a product of {} has 2^31 rows or more\n  lower its bound or its chunk", to_string(input));
  }
  std::vector<std::vector<int>> parts;
  for (const int root : product.roots) {
    parts.emplace_back();
    for (const int projection : plan.fusion.projections[root]) {
      parts.back().push_back(plan.graph[projection].inputs[1]);
    }
  }
  return matrix_entry(plan.graph, plan.graph[plan.pack_of(product)].format, std::move(parts));
}

WeightLayout collect_entries(const Plan& plan) {
  const Graph& graph = plan.graph;
  WeightLayout weights;
  const auto add = [&](int node, WeightEntry entry) {
    const auto same = std::ranges::find_if(weights.entries, [&](const WeightEntry& other) {
      return other.parts == entry.parts && other.is_matrix == entry.is_matrix;
    });
    weights.entry_of[node] = static_cast<int>(same - weights.entries.begin());
    entry.loop = plan.rates.varies_in[entry.parts[0][0]];
    if (same == weights.entries.end()) weights.entries.push_back(std::move(entry));
  };
  for (const Kernel& kernel : plan.kernels) {
    if (kernel.kind == Kernel::Kind::kProduct) add(plan.pack_of(kernel), product_entry(plan, kernel));
    for (const int root : kernel.roots) {
      if (graph[root].op == Op::kEmbed) {
        add(root, matrix_entry(graph, graph[root].format, {{graph[root].inputs[0]}}));
      }
      for (const int source : plan.fusion.sources(graph, root)) {
        if (plan.rates.is_constant(source)) add(source, array_entry(graph, source));
      }
    }
  }
  return weights;
}

}  // namespace

std::uint64_t fingerprint(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) text += fmt::format("{} {}\n", describe(node), node.inputs);
  return stable_hash(text);
}

WeightLayout lay_out_weights(const Plan& plan, std::uint64_t model) {
  WeightLayout weights = collect_entries(plan);
  weights.bytes = sizeof(layout::ImageHeader);
  for (WeightEntry& first : weights.entries) {
    if (first.place.offset != 0) continue;
    std::vector<WeightEntry*> together;
    for (WeightEntry& entry : weights.entries) {
      if (&entry == &first || (first.loop != kNone && entry.loop == first.loop)) together.push_back(&entry);
    }
    std::size_t stride = 0;
    for (WeightEntry* entry : together) {
      entry->place.offset = weights.bytes + stride;
      stride += layout::whole_lines(entry->place.bytes);
    }
    for (WeightEntry* entry : together) entry->place.stride = first.loop == kNone ? 0 : stride;
    weights.bytes += stride * plan.graph.passes_of(first.loop);
  }

  std::string text = fmt::format("{}\n", model);
  for (const WeightEntry& entry : weights.entries) {
    text += fmt::format("{} {} {} {}", entry.place.offset, entry.place.bytes, entry.is_matrix,
                        std::to_underlying(entry.matrix.format));
    for (const std::vector<int>& part : entry.parts) {
      for (const int node : part) text += fmt::format(" {}/{}", describe(plan.graph[node]), part.size());
    }
  }
  weights.hash = stable_hash(text);
  return weights;
}

}  // namespace tenon::codegen
