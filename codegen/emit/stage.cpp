#include "codegen/emit/stage.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/emit/expression.h"
#include "codegen/emit/rows.h"
#include "codegen/emit/symbols.h"

namespace tenon::codegen {
namespace {

using Kind = Kernel::Kind;
using Kernels = std::span<const Kernel>;

/// Cuts wherever `group` changes.
std::vector<Kernels> runs_of(Kernels kernels, int Kernel::* group) {
  std::vector<Kernels> runs;
  while (!kernels.empty()) {
    const auto differs = [&](const Kernel& kernel) { return kernel.*group != kernels[0].*group; };
    kernels =
        kernels.subspan(runs.emplace_back(kernels.begin(), std::ranges::find_if(kernels, differs)).size());
  }
  return runs;
}

/// Where the sums of a product's `row` belong in a value of `shape`.
Element element_of_sums(const Shape& shape) {
  const std::int64_t stacked = stacked_rows(shape);
  const auto over = [](std::int64_t divisor) {
    return divisor == 1 ? "row" : fmt::format("row / {}", divisor);
  };
  Element at{.row = over(stacked)};
  std::int64_t inner = stacked;
  for (const Axis& axis : std::span(shape.features).first(shape.rank - 1)) {
    inner /= axis.extent;
    at.indices.push_back(
        axis.extent == 1 ? Index{} : Index::variable(fmt::format("{} % {}", over(inner), axis.extent)));
  }
  at.indices.push_back(Index::lanes());
  return at;
}

class StageWriter {
 public:
  StageWriter(const Plan& plan, const Names& names, Rate rate, Writer& out)
      : plan_(plan), graph_(plan.graph), names_(names), symbols_(plan, names, rate), out_(out) {}

  void emit(Kernels kernels) {
    for (const Kernels body : runs_of(kernels, &Kernel::loop)) {
      if (body[0].loop == kNone) {
        emit_sweeps(body);
        continue;
      }
      out_.gap();
      in_loop(fmt::format("size_t layer = 0; layer < {}; ++layer", graph_.passes_of(body[0].loop)),
              [&] { emit_sweeps(body); });
    }
  }

 private:
  void in_loop(const std::string& control, const auto& emit_body) {
    const auto block = out_.block(fmt::format("for ({}) {{", control));
    symbols_.enter_loop();
    emit_body();
    symbols_.leave_loop();
  }

  void emit_sweeps(Kernels kernels) {
    for (const Kernels sweep : runs_of(kernels, &Kernel::sweep)) {
      const auto emit_each = [&] {
        for (const Kernel& kernel : sweep) emit_kernel(kernel);
      };
      if (sweep[0].sweep == kNone) {
        emit_each();
        continue;
      }
      const std::string rows = symbols_.rows(sweep[0].tokens);
      out_.gap();
      symbols_.declare(out_);
      in_loop(
          fmt::format("Rows chunk = {0}.part(0, {1}); chunk.count() > 0; chunk = {0}.part(chunk.end, {1})",
                      rows, plan_.encoder_chunk),
          emit_each);
    }
  }

  void emit_kernel(const Kernel& kernel) {
    Writer code;
    switch (kernel.kind) {
      case Kind::kRows: emit_rows(plan_, names_, symbols_, kernel, code); break;
      case Kind::kProduct: emit_product(kernel, code); break;
      case Kind::kAttention: emit_attention(kernel, code); break;
      case Kind::kTap: emit_tap(kernel, code); break;
    }
    out_.gap();
    out_.line("// {}", summarise(plan_, names_, kernel));
    symbols_.declare(out_);
    if (plan_.guards) emit_guards(static_cast<int>(&kernel - plan_.kernels.data()));
    out_.append(code);
    if (plan_.profile) out_.line("report_done(pass, {});", &kernel - plan_.kernels.data());
    if (!kernel.ends_state) return;
    out_.gap();
    out_.line("// The state is complete: only the rows whose outputs are wanted go on.");
    out_.line("{}rows = wanted;", kernel.loop == kNone
                                      ? ""
                                      : fmt::format("if (layer == {}) ", graph_.passes_of(kernel.loop) - 1));
  }

  void emit_guards(int kernel) {
    std::map<Area, std::set<std::string>> live;
    const auto open = [&](const Place& place) {
      if (place.first_kernel > kernel || place.last_kernel < kernel) return;
      live[place.area].insert(fmt::format("{{{}, {}}}", place.offset, place.bytes));
    };
    for (const auto& [value, place] : plan_.memory.places) open(place);
    for (const auto& [attention, place] : plan_.memory.shared) open(place);
    open({.area = Area::kThread, .bytes = plan_.memory.working_bytes[kernel], .last_kernel = kernel});
    out_.line("guards.open_only({{{}}}, {{{}}});", fmt::join(live[Area::kScratch], ", "),
              fmt::join(live[Area::kThread], ", "));
  }

  /// The matrix of the product that runs next, which at the end of a loop is the first of its next pass.
  [[nodiscard]] std::string upcoming(const Kernel& product) const {
    const auto follows = [&](const Kernel& other) {
      return other.kind == Kind::kProduct && other.rate == product.rate && other.loop == product.loop;
    };
    const auto end = plan_.kernels.end();
    auto next = std::find_if(plan_.kernels.begin() + (&product - plan_.kernels.data()) + 1, end, follows);
    const bool wraps = next == end && product.loop != kNone;
    if (wraps) next = std::ranges::find_if(plan_.kernels, follows);
    if (next == end) return "Upcoming{}";
    Place place = plan_.weights.of(plan_.pack_of(*next)).place;
    if (wraps) place.offset += place.stride;
    return fmt::format("Upcoming{{{}, {}}}", offset_of(place), place.bytes);
  }

  std::string rows_of_product(const Kernel& kernel, std::int64_t stacked) {
    if (stacked == 1) return symbols_.rows(kernel);
    if (kernel.tokens.extent == 0) return fmt::format("{{0, {}}}", stacked);
    return fmt::format("{{{0}.begin * {1}, {0}.end * {1}}}", symbols_.rows(kernel), stacked);
  }

  void emit_product(const Kernel& kernel, Writer& code) {
    const int pack = plan_.pack_of(kernel);
    const std::int64_t stacked = stacked_rows(graph_[pack].shape);
    const auto call = code.block(fmt::format("matmul<{}>(pass, {}, {}, {}, {},", plan_.product_rows(kernel),
                                             rows_of_product(kernel, stacked), symbols_.value(pack),
                                             symbols_.matrix(pack), upcoming(kernel)),
                                 ");");
    for (const int root : kernel.roots) {
      const std::vector<int>& projections = plan_.fusion.projections[root];
      ExpressionWriter scope(plan_, names_, symbols_, code);
      std::vector<std::string> sums;
      for (const int projection : projections) {
        sums.push_back((std::ranges::contains(sums, names_.sums(projection)) ? "second_" : "") +
                       names_.sums(projection));
        scope.bind(projection, sums.back());
      }
      const auto epilogue = code.block(
          fmt::format("outputs<{}{}>([=](int{}, auto i, Floats {}) {{", graph_[root].shape.last_extent(),
                      projections.size() == 2 ? ", 2" : "",
                      kernel.tokens.extent == 0 && stacked == 1 ? "" : " row", fmt::join(sums, ", Floats ")),
          root == kernel.roots.back() ? "})" : "}),");
      const Element at = element_of_sums(graph_[root].shape);
      code.line("{}", scope.store(root, at, scope.compute(root, at)));
    }
  }

  void emit_attention(const Kernel& kernel, Writer& code) {
    const int root = kernel.roots[0];
    const Node& node = graph_[root];
    const int queries = node.inputs[0];
    const int cache = node.inputs[1];
    const std::string first = kernel.sweep == kNone ? "0" : "chunk.begin";
    std::string operands = fmt::format(".queries = {}, .query_stride = {}{}, .out = {}, .scale = {}",
                                       pointer_to(plan_, symbols_, queries, first), row_stride(queries),
                                       kernel.sweep == kNone ? "" : ", .first_row = " + first,
                                       symbols_.row_of(root, first), float_literal(node.attributes.value));
    if (!node.attributes.causal) {
      operands += fmt::format(", .key_axis = {}", plan_.axes.place_of(graph_[cache].shape.tokens));
    }
    if (node.attributes.count > 0)
      operands += ", .sink_queries = " + pointer_to(plan_, symbols_, node.inputs[3], "0");
    if (plan_.memory.shared.contains(root)) {
      operands += ", .partials = " + Symbols::address(plan_.memory.shared.at(root));
    }

    code.line("attention<AttentionShape{{.heads = {}, .causal = {}, .window = {}, .task_queries = {}}}>(",
              node.shape.features[0].extent, node.attributes.causal, node.attributes.window,
              plan_.tiles.attentions.at(root).task_queries);
    const std::string arguments =
        fmt::format("    pass, {}, {}, {{{}}}", symbols_.rows(kernel), symbols_.value(cache), operands);
    if (graph_[node.inputs[2]].op == Op::kScore) return code.line("{});", arguments);
    code.line("{},", arguments);
    const std::vector<int> region = plan_.fusion.region(graph_, node.inputs[2]);
    const bool uses_score = std::ranges::any_of(region, [&](int id) { return graph_[id].op == Op::kScore; });
    const auto expression =
        code.block(fmt::format("[&](Floats{}, [[maybe_unused]] const Pairs& pairs) -> Floats {{",
                               uses_score ? " score" : ""),
                   "});");
    code.line("return {};", ExpressionWriter(plan_, names_, symbols_, code)
                                .read(node.inputs[2], {"pairs.row", {Index::variable("pairs.head")}})
                                .text);
  }

  void emit_tap(const Kernel& kernel, Writer& code) {
    const Node& tap = graph_[kernel.roots[0]];
    const std::string rows = symbols_.rows(kernel.tokens);
    Index index{.constant = tap.attributes.begin};
    if (kernel.loop != kNone) index.terms = {{"static_cast<int>(layer)", tap.attributes.stride}};
    code.line("report(pass, {}, {}, {}, {}, {}, {});", string_literal(tap.label),
              index.text().empty() ? "0" : index.text(), rows, tap.shape.width(), row_stride(tap.inputs[0]),
              pointer_to(plan_, symbols_, tap.inputs[0], rows + ".begin"));
  }

  [[nodiscard]] std::int64_t row_stride(int node) const {
    return graph_[address_of(plan_, node).base].shape.width();
  }

  const Plan& plan_;
  const Graph& graph_;
  const Names& names_;
  Symbols symbols_;
  Writer& out_;
};

}  // namespace

void emit_stage(const Plan& plan, const Names& names, Rate rate, Writer& out) {
  const auto kernels = std::ranges::equal_range(plan.kernels, rate, {}, &Kernel::rate);
  if (plan.guards) out.line("const Guards guards(pass, {});", plan.memory.buffer_bytes);
  StageWriter(plan, names, rate, out).emit({kernels.begin(), kernels.end()});
}

std::string summarise(const Plan& plan, const Names& names, const Kernel& kernel) {
  const Graph& graph = plan.graph;
  const Node& first = graph[kernel.roots[0]];
  if (kernel.kind == Kind::kTap) {
    return fmt::format("tap {}: {}", string_literal(first.label), to_string(first.shape));
  }

  if (kernel.kind != Kind::kAttention) {
    std::vector<std::string> results;
    for (const int root : kernel.roots) {
      const bool lasts = plan.memory.places.at(root).area < Area::kThread;
      if (lasts) results.push_back(names.value(root));
    }
    if (kernel.kind == Kind::kRows) return fmt::format("each row -> {}", fmt::join(results, ", "));
    return fmt::format("{} x {} -> {}", names.value(plan.pack_of(kernel)), names.matrix(plan.pack_of(kernel)),
                       fmt::join(results, ", "));
  }
  const std::string mask = first.attributes.window > 0 ? fmt::format("window of {}", first.attributes.window)
                           : first.attributes.causal   ? "causal"
                                                       : "full";
  return fmt::format("attention ({}) over {} -> {}", mask, names.value(first.inputs[1]),
                     names.value(kernel.roots[0]));
}

}  // namespace tenon::codegen
