#include "codegen/explain/report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "codegen/emit/expression.h"
#include "codegen/emit/names.h"
#include "codegen/interface.h"

namespace tenon::codegen {
namespace {

using Kind = Kernel::Kind;

std::string home_of(Area area) {
  constexpr const char* kHomes[] = {"weights", "caller", "state", "scratch", "scratch, one row", "stack"};
  return kHomes[std::to_underlying(area)];
}

std::string format_name(layout::Format format) {
  constexpr const char* kNames[] = {"f32", "f16", "bf16", "bf16", "int16", "int8", "int4"};
  return kNames[std::to_underlying(format)];
}

/// What an inlined node adds to its root: an operation, a view, or nothing worth a word.
std::pair<std::string, bool> mention(const Graph& graph, const Node& node) {
  switch (node.op) {
    case Op::kMap: return {std::string(symbol_of(node.attributes.fn)), false};
    case Op::kReduce: return {node.attributes.fn == Fn::kMax ? "maximum" : "sum", false};
    case Op::kProject: return {"product", false};
    case Op::kAngle: return {"angle", false};
    case Op::kGather: return {"gather", true};
    case Op::kSlice: return {"slice", true};
    case Op::kTranspose: return {"transpose", true};
    case Op::kReshape: {
      const int from = graph[node.inputs[0]].shape.rank;
      return {node.shape.rank > from ? "split" : node.shape.rank < from ? "merge" : "relabel", true};
    }
    default: return {};
  }
}

/// A contraction or an attention that was expanded. Beside tiles, a norm's squares are too few to count.
bool is_sum_of_products(const Plan& plan, const Node& node) {
  if (node.op != Op::kReduce) return false;
  const Node& terms = plan.graph[node.inputs[0]];
  const auto is_repeated = [&](int factor) { return plan.graph[factor].op == Op::kBroadcast; };
  return terms.attributes.fn == Fn::kMultiply &&
         (plan.straight_line || std::ranges::all_of(terms.inputs, is_repeated));
}

class Explainer {
 public:
  Explainer(const Plan& plan, const Scenario& scenario)
      : plan_(plan), graph_(plan.graph), scenario_(scenario), names_(plan) {}

  StepReport step(int index) {
    constexpr const char* kKinds[] = {"rows", "product", "attention", "tap"};
    const Kernel& kernel = plan_.kernels[index];
    StepReport report{.stage = kernel.rate == Rate::kToken ? "step" : "encode",
                      .kind = kKinds[std::to_underlying(kernel.kind)],
                      .loop = kernel.loop,
                      .passes = graph_.passes_of(kernel.loop)};
    for (const int root : kernel.roots) {
      for (const int source : plan_.fusion.sources(graph_, root)) {
        if (plan_.rates.is_constant(source)) add_weight(report, names_.value(source), source);
        const auto writer = writers_.find(source);
        if (writer != writers_.end() && writer->second != index &&
            !std::ranges::contains(report.reads, writer->second)) {
          report.reads.push_back(writer->second);
        }
      }
      writers_[root] = index;
      if (is_sum_of_products(plan_, graph_[root])) {
        report.operations += 2 * rows(kernel.tokens) * graph_[graph_[root].inputs[0]].shape.width();
      }
      if (kernel.kind == Kind::kTap) report.notes.push_back(fmt::format("reports {:?}", graph_[root].label));
      if (kernel.kind != Kind::kTap) report.values.push_back(value(root));
      if (graph_[root].op == Op::kEmbed) add_weight(report, names_.matrix(root), root);
    }
    if (kernel.kind == Kind::kProduct) add_product(report, kernel);
    if (kernel.kind == Kind::kAttention) add_attention(report, graph_[kernel.roots[0]]);
    if (kernel.sweep == index) {
      report.notes.push_back(fmt::format("this and the next {} take {} rows at a time",
                                         std::ranges::count(plan_.kernels, index, &Kernel::sweep) - 1,
                                         plan_.encoder_chunk));
    }
    if (kernel.ends_state) {
      report.notes.emplace_back("after the last pass of this, only the rows whose outputs are wanted go on");
    }
    return report;
  }

  [[nodiscard]] std::vector<RingReport> rings() const {
    std::vector<RingReport> rings;
    for (int id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (plan_.rates.rate[id] != Rate::kToken || !holds_state(node)) continue;
      const int slots =
          node.op == Op::kCache ? plan_.tiles.caches.at(id).slots() : node.shape.features[0].extent;
      rings.push_back(
          {names_.value(id), slots, node.attributes.window, graph_.passes_of(plan_.rates.runs_in[id])});
    }
    return rings;
  }

 private:
  [[nodiscard]] std::int64_t rows(Axis tokens) const {
    return tokens.extent == 0 ? 1 : scenario_.lengths[plan_.axes.place_of(tokens)];
  }

  [[nodiscard]] std::string extents(const Shape& shape) const {
    std::vector<std::int64_t> all;
    if (shape.has_tokens() || shape.rank == 0) all.push_back(rows(shape.tokens));
    for (int axis = 0; axis < shape.rank; ++axis) all.push_back(shape.features[axis].extent);
    return fmt::to_string(fmt::join(all, " x "));
  }

  [[nodiscard]] ValueReport value(int root) const {
    const Node& node = graph_[root];
    const Place& place = plan_.memory.places.at(root);
    ValueReport report{names_.value(root), extents(node.shape), to_string(node.shape), home_of(place.area),
                       place};
    for (const int id : plan_.fusion.region(graph_, root)) {
      const auto [word, is_view] = mention(graph_, graph_[id]);
      std::vector<std::string>& list = is_view ? report.views : report.fused;
      if (!word.empty() && (!is_view || !std::ranges::contains(list, word))) list.push_back(word);
    }
    if (node.op == Op::kPack && layout::is_quantised(node.format)) report.fused = {"mix", "quantise"};
    return report;
  }

  void add_weight(StepReport& report, const std::string& name, int node) const {
    if (std::ranges::contains(report.weights, name, &ValueReport::name)) return;
    const WeightEntry& entry = plan_.weights.of(node);
    const Shape& shape = graph_[entry.parts[0][0]].shape;
    std::int64_t outputs = 0;
    for (const std::vector<int>& part : entry.parts) {
      outputs += std::ssize(part) * graph_[part[0]].shape.features[0].extent;
    }
    report.weights.push_back(
        {name, entry.is_matrix ? fmt::format("{} x {}", outputs, entry.matrix.inputs) : extents(shape),
         entry.is_matrix ? format_name(entry.matrix.format) : to_string(shape), home_of(Area::kWeights),
         entry.place});
    // A table gives up one row for each token.
    const bool is_table =
        graph_[node].op == Op::kEmbed || std::ranges::any_of(graph_.nodes, [&](const Node& reader) {
          return reader.op == Op::kGather && reader.inputs[0] == node;
        });
    report.bytes += static_cast<std::int64_t>(entry.place.bytes) / (is_table ? shape.features[0].extent : 1);
  }

  void add_product(StepReport& report, const Kernel& kernel) const {
    const int pack = plan_.pack_of(kernel);
    add_weight(report, names_.matrix(pack), pack);
    for (const int root : kernel.roots) {
      report.operations += 2 * rows(kernel.tokens) * std::ssize(plan_.fusion.projections[root]) *
                           graph_[root].shape.width() * graph_[pack].shape.last_extent();
    }
  }

  void add_attention(StepReport& report, const Node& node) const {
    const layout::Cache& cache = plan_.tiles.caches.at(node.inputs[1]);
    const Axis key_axis = graph_[node.inputs[1]].shape.tokens;
    const std::int64_t queries = rows(node.shape.tokens);
    const std::int64_t heads = node.shape.features[0].extent;
    const int window = node.attributes.window;
    const std::int64_t earlier =
        key_axis == graph_.streamed
            ? (window > 0 ? std::min<std::int64_t>(scenario_.history, window - 1) : scenario_.history)
            : 0;
    const std::int64_t keys = earlier + rows(key_axis);
    const auto by_head = [](std::int64_t count, std::int64_t height, std::int64_t width) {
      return fmt::format("{} x {} x {}", count, height, width);
    };

    report.notes.push_back(fmt::format("by head: Q {}, K {}, V {}", by_head(heads, queries, cache.key_width),
                                       by_head(cache.heads, rows(key_axis), cache.key_width),
                                       by_head(cache.heads, rows(key_axis), cache.value_width)));
    if (key_axis == graph_.streamed) {
      report.notes.push_back(fmt::format("cache {}, then {}", by_head(cache.heads, earlier, cache.key_width),
                                         by_head(cache.heads, keys, cache.key_width)));
    }
    report.notes.push_back(fmt::format("scores and weights {}, {}, never stored; K transposed is a view",
                                       by_head(heads, queries, keys),
                                       window > 0               ? fmt::format("window of {}", window)
                                       : node.attributes.causal ? "causal"
                                                                : "no mask"));
    report.notes.push_back(fmt::format("context {}, merged to {} x {}",
                                       by_head(heads, queries, cache.value_width), queries,
                                       node.shape.width()));

    for (std::int64_t query = 0; query < queries; ++query) {
      const std::int64_t seen = node.attributes.causal ? earlier + query + 1 : keys;
      report.operations += 2 * heads * (window > 0 ? std::min<std::int64_t>(seen, window) : seen) *
                           (cache.key_width + cache.value_width);
    }
    report.bytes += keys * cache.heads * static_cast<std::int64_t>(cache.block_bytes()) / cache.block_slots;
  }

  const Plan& plan_;
  const Graph& graph_;
  const Scenario& scenario_;
  Names names_;
  std::map<int, int> writers_;
};

std::string summary_of(const Plan& plan, bool encodes) {
  std::string text = fmt::format("{}, {}",
                                 !plan.graph.streams() ? "encoder"
                                 : encodes             ? "encoder-decoder"
                                                       : "decoder",
                                 plan.straight_line ? "straight-line f32" : name_of(plan.precision));
  if (!plan.graph.streams()) return text;
  return text +
         fmt::format(", chunks of {}, {}", plan.chunk,
                     plan.context == 0 ? "streams without end" : fmt::format("context of {}", plan.context));
}

}  // namespace

Report explain(const Plan& plan, const std::string& name, const Scenario& scenario) {
  Explainer explainer(plan, scenario);
  Report report{.name = name,
                .summary = summary_of(plan, interface_of(plan).has_whole),
                .needs = plan.needs(),
                .history = scenario.history,
                .rings = explainer.rings()};
  report.tokens = scenario.lengths.empty()
                      ? 1
                      : scenario.lengths[plan.graph.streams() ? plan.axes.place_of(plan.graph.streamed) : 0];
  for (int index = 0; index < std::ssize(plan.kernels); ++index) {
    const StepReport& step = report.steps.emplace_back(explainer.step(index));
    if (plan.kernels[index].rate != plan.kernels.back().rate) continue;
    report.operations_per_token += step.operations * step.passes;
    report.bytes_per_token += step.bytes * step.passes;
  }
  report.operations_per_token /= report.tokens;
  report.bytes_per_token /= report.tokens;
  return report;
}

}  // namespace tenon::codegen
