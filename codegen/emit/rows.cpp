#include "codegen/emit/rows.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "codegen/emit/expression.h"

namespace tenon::codegen {
namespace {

std::string_view reduction(Fn fn) { return fn == Fn::kMax ? "Max" : "Sum"; }

Element with_index(Element at, int axis, Index index) {
  at.indices.insert(at.indices.begin() + axis, std::move(index));
  return at;
}

/// Writes the statements that compute one row of each root.
class RowWriter {
 public:
  RowWriter(const Plan& plan, const Names& names, Symbols& symbols, Writer& out)
      : plan_(plan),
        graph_(plan.graph),
        names_(names),
        symbols_(symbols),
        out_(out),
        row_scope_(plan, names, symbols, out) {}

  void emit(int root) {
    const Node& node = graph_[root];
    declare_local(root);
    switch (node.op) {
      case Op::kPack: return emit_pack(root);
      case Op::kEmbed: return emit_embed(root);
      case Op::kCache: return emit_cache(root);
      case Op::kHistory: return emit_history(root);
      case Op::kUnfold: return emit_unfold(root);
      case Op::kPrepend: return emit_prepend(root);
      case Op::kPool: return emit_pool(root);
      case Op::kReduce: return emit_reduce(root);
      case Op::kConcat: return emit_concat(root);
      default:
        return for_elements(node.shape, true, [&](ExpressionWriter& scope, const Element& at) {
          out_.line("{}", scope.store(root, at, scope.compute(root, at)));
        });
    }
  }

 private:
  using Body = std::function<void(ExpressionWriter&, const Element&)>;

  std::string pointer(int node, const std::string& row = "row") {
    return pointer_to(plan_, symbols_, node, row);
  }

  void declare_local(int root) {
    const Place& place = plan_.memory.places.at(root);
    const Shape& shape = graph_[root].shape;
    if (place.area == Area::kThread) {
      out_.line("float* {} = floats({});  // {}", names_.value(root), Symbols::address(place),
                to_string(shape));
    }
    if (place.area == Area::kStack && !symbols_.is_scalar(root)) {
      out_.line("float {}[{}];  // {}", names_.value(root), shape.width(), to_string(shape));
    }
  }

  /// Runs `body` for each element: unrolled, or in loops of which the innermost is over vectors if
  /// `vectorise`.
  void for_elements(const Shape& shape, bool vectorise, const Body& body, const Element& at = {},
                    bool nested = false) {
    const int axis = static_cast<int>(at.indices.size());
    if (axis == shape.rank) {
      ExpressionWriter loop_scope(plan_, names_, symbols_, out_);
      return body(nested ? loop_scope : row_scope_, at);
    }
    const int extent = shape.features[axis].extent;
    if (extent == 1 || plan_.unrolled) {
      for (int place = 0; place < extent; ++place) {
        for_elements(shape, vectorise, body, with_index(at, axis, {.constant = place}), nested);
      }
      return;
    }
    const auto later = std::span(shape.features).subspan(axis + 1, shape.rank - axis - 1);
    if (vectorise && !plan_.straight_line &&
        std::ranges::all_of(later, [](Axis other) { return other.extent == 1; })) {
      const auto loop = out_.block(fmt::format("for_lanes<{}>([&](auto i) {{", extent), "});");
      return for_elements(shape, vectorise, body, with_index(at, axis, Index::lanes()), true);
    }
    const std::string variable = index_name(shape, axis);
    const auto loop = out_.block(fmt::format("for (int {0} = 0; {0} < {1}; ++{0}) {{", variable, extent));
    for_elements(shape, vectorise, body, with_index(at, axis, Index::variable(variable)), true);
  }

  /// It must not hide that of an outer loop, and different axes may give one identifier.
  static std::string index_name(const Shape& shape, int axis) {
    std::string stem = identifier_from(shape.features[axis].name);
    const auto is_taken = [&](int outer) { return index_name(shape, outer) == stem + "_index"; };
    while (std::ranges::any_of(std::views::iota(0, axis), is_taken)) stem += std::to_string(axis);
    return stem + "_index";
  }

  /// Stores what a lambda's reduction gives. `opening` ends where the lambda's body begins.
  void store_reduction(ExpressionWriter& scope, int root, const Element& at, const std::string& opening,
                       const std::string& closing, int term, const Element& term_at) {
    const std::string marker = "@";
    const std::string statement = scope.store(root, at, {marker});
    const std::size_t place = statement.find(marker);
    const auto lambda =
        out_.block(statement.substr(0, place) + opening, "})" + closing + statement.substr(place + 1));
    ExpressionWriter inside(plan_, names_, symbols_, out_);
    out_.line("return {};", inside.read(term, term_at).text);
  }

  void emit_reduce(int root) {
    const Node& node = graph_[root];
    const int input = node.inputs[0];
    const int axis = node.attributes.axis;
    const int extent = graph_[input].shape.features[axis].extent;
    const bool may_repeat = std::ranges::any_of(plan_.fusion.region(graph_, root), [&](int id) {
      const Node& view = graph_[id];
      return view.op == Op::kBroadcast &&
             (view.shape != graph_[input].shape || (view.attributes.kept >> axis & 1) == 0);
    });
    const std::string_view unused = may_repeat ? "[[maybe_unused]] " : "";
    const bool along_lanes = axis == node.shape.rank && !plan_.straight_line;
    for_elements(node.shape, !along_lanes, [&](ExpressionWriter& scope, const Element& at) {
      if (plan_.unrolled || extent == 1) {
        Expression total = scope.read(input, with_index(at, axis, {}));
        for (int place = 1; place < extent; ++place) {
          total = scope.combine(node.attributes.fn,
                                {total, scope.read(input, with_index(at, axis, {.constant = place}))});
        }
        out_.line("{}", scope.store(root, at, total));
      } else if (along_lanes) {
        store_reduction(scope, root, at,
                        fmt::format("reduce_lanes<{}, {}>([&]({}auto i) {{", reduction(node.attributes.fn),
                                    extent, unused),
                        "", input, with_index(at, axis, Index::lanes()));
      } else {
        store_reduction(scope, root, at,
                        fmt::format("reduce_each<{}>({}, [&]({}int step) {{", reduction(node.attributes.fn),
                                    extent, unused),
                        "", input, with_index(at, axis, Index::variable("step")));
      }
    });
  }

  void emit_pool(int root) {
    const Node& node = graph_[root];
    const Fn fn = node.attributes.fn;
    const std::string length = symbols_.rows(graph_[node.inputs[0]].shape.tokens) + ".end";
    for_elements(node.shape, true, [&](ExpressionWriter& scope, const Element& at) {
      if (fn == Fn::kFirst || fn == Fn::kLast) {
        return out_.line(
            "{}",
            scope.store(root, at,
                        scope.read(node.inputs[0], {fn == Fn::kFirst ? "0" : length + " - 1", at.indices})));
      }
      store_reduction(scope, root, at,
                      fmt::format("reduce_each<{}>({}, [&](int token) {{", reduction(fn), length),
                      fn == Fn::kMean ? fmt::format(" / to_float({})", length) : "", node.inputs[0],
                      {"token", at.indices});
    });
  }

  /// Parts of equal shape share their loops.
  void emit_concat(int root) {
    const std::vector<int>& parts = graph_[root].inputs;
    const int first_extent = graph_[parts[0]].shape.last_extent();
    const auto store_part = [&](ExpressionWriter& scope, const Element& at, int part) {
      Element target = at;
      target.indices.back().constant += static_cast<std::int64_t>(part) * first_extent;
      out_.line("{}", scope.store(root, target, scope.read(parts[part], at)));
    };
    const bool together = graph_[parts[1]].shape.last_extent() == first_extent;
    for_elements(graph_[parts[0]].shape, true, [&](ExpressionWriter& scope, const Element& at) {
      store_part(scope, at, 0);
      if (together) store_part(scope, at, 1);
    });
    if (!together) {
      for_elements(graph_[parts[1]].shape, true,
                   [&](ExpressionWriter& scope, const Element& at) { store_part(scope, at, 1); });
    }
  }

  /// A row that a runtime function fills.
  std::string target(int root) {
    if (symbols_.is_scalar(root)) out_.line("float {};", names_.value(root));
    return symbols_.row_of(root, "row");
  }

  void emit_pack(int root) {
    const Shape& shape = graph_[root].shape;
    const std::string input = pointer(graph_[root].inputs[0]);
    const std::int64_t stacked = stacked_rows(shape);
    if (stacked == 1)
      return out_.line("pack({}, {}, {});", symbols_.row_of(root, "row"), input, symbols_.matrix(root));
    const auto loop = out_.block(fmt::format("for (int step = 0; step < {}; ++step) {{", stacked));
    out_.line("pack({}[{}step], {} + step * {}, {});", symbols_.value(root),
              shape.has_tokens() ? fmt::format("row * {} + ", stacked) : "", input, shape.last_extent(),
              symbols_.matrix(root));
  }

  void emit_embed(int root) {
    const int index = graph_[root].inputs[1];
    const std::string id = graph_[index].op == Op::kTokens ? names_.value(index) + "[row]"
                                                           : "static_cast<int32_t>(pass.position(row))";
    out_.line("embed({}, {}, {});", target(root), symbols_.matrix(root), id);
  }

  void emit_cache(int root) {
    const Node& node = graph_[root];
    if (plan_.rates.rate[root] == Rate::kToken) {
      return out_.line("{}.store(pass.tokens[row], {}, {});", symbols_.value(root), pointer(node.inputs[0]),
                       pointer(node.inputs[1]));
    }
    out_.line("{}.store(row, {}, {}, row + 1 == {}.end);", symbols_.value(root), pointer(node.inputs[0]),
              pointer(node.inputs[1]), symbols_.rows(node.shape.tokens));
  }

  void emit_history(int root) {
    if (plan_.straight_line) out_.line("{}.clear_at_start(pass.tokens[row]);", symbols_.value(root));
    out_.line("{}.store(pass.tokens[row], {});", symbols_.value(root), pointer(graph_[root].inputs[0]));
  }

  void emit_unfold(int root) {
    const Node& node = graph_[root];
    const int input = node.inputs[0];
    const int taps = node.shape.features[0].extent;
    const int dilation = node.attributes.dilation;
    const std::string call = fmt::format("unfold<{}, {}{}>({}", taps, node.shape.width() / taps,
                                         dilation == 1 ? "" : fmt::format(", {}", dilation), target(root));
    if (graph_[input].op == Op::kHistory) {
      return out_.line("{}, {}.of(pass.tokens[row]), pass.position(row) - {}, pass.position(row) + 1);", call,
                       symbols_.value(input), node.attributes.before);
    }
    out_.line("{}, Buffer<{}, const float>{{{}}}, row * {} - {}, {}.end);", call,
              graph_[address_of(plan_, input).base].shape.width(), pointer(input, "0"),
              node.attributes.stride, node.attributes.before, symbols_.rows(graph_[input].shape.tokens));
  }

  void emit_prepend(int root) {
    const Node& node = graph_[root];
    out_.line("copy_row<{}>({}, row == 0 ? {} : {});", node.shape.width(), target(root),
              pointer(node.inputs[0]), pointer(node.inputs[1], "row - 1"));
  }

  const Plan& plan_;
  const Graph& graph_;
  const Names& names_;
  Symbols& symbols_;
  Writer& out_;
  ExpressionWriter row_scope_;
};

}  // namespace

void emit_rows(const Plan& plan, const Names& names, Symbols& symbols, const Kernel& kernel, Writer& out) {
  const auto is_thread_local = [&](int root) { return plan.memory.places.at(root).area == Area::kThread; };
  const bool stores_keys =
      std::ranges::any_of(kernel.roots, [&](int root) { return plan.graph[root].op == Op::kCache; });
  const std::string rows = symbols.rows(kernel);
  const std::string_view row = kernel.tokens.extent == 0 ? "int" : "int row";
  // Threads would cost a tiny model more than all of its work.
  const bool plain = plan.straight_line && kernel.tokens.extent != 0;
  const auto loop =
      plain ? out.block(fmt::format("for (int row = {0}.begin; row < {0}.end; ++row) {{", rows))
            : out.block(fmt::format("for_rows{}(pass, {}, [&]({}, uint8_t*{}) {{",
                                    stores_keys ? "<kStoresKeys>" : "", rows, row,
                                    std::ranges::any_of(kernel.roots, is_thread_local) ? " own" : ""),
                        "});");
  RowWriter writer(plan, names, symbols, out);
  for (const int root : kernel.roots) writer.emit(root);
}

}  // namespace tenon::codegen
