#include "codegen/emit/names.h"

#include <algorithm>
#include <cctype>

#include "codegen/emit/writer.h"

namespace tenon::codegen {
namespace {

constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum errno explicit export"
    " extern false float for friend goto hwy if inline int int32_t int64_t linux long main mutable namespace"
    " new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast"
    " requires restrict return rt short signed size_t sizeof static static_assert static_cast std stderr"
    " stdin stdout struct switch template tenon this thread_local throw true try typedef typeid typename"
    " typeof uint8_t union unix unsigned using virtual void volatile wchar_t while xor xor_eq ";

// What generated functions call or declare themselves.
constexpr std::string_view kInUse =
    " abs all_feeds angle attention call chunk copy_row cos count embed encode erf exp feed_count feeds"
    " floats floor for_lanes for_rows guards i instance iota layer less less_equal load log look_up matmul"
    " max min outputs own pack pairs pass reduce_each reduce_lanes report report_done row row_at rows"
    " score sin slot_of smaller sqrt step store tanh to_float token transfer unfold wanted where ";

bool is_listed(std::string_view list, const std::string& name) { return list.contains(' ' + name + ' '); }

/// The words of a parameter's name, without numbers of layers.
std::vector<std::string> words_of(const TensorName& name) {
  std::vector<std::string> words(1);
  for (const char letter : name.before + name.after) {
    if (letter != '.') words.back() += letter;
    if (letter == '.' && !words.back().empty()) words.emplace_back();
  }
  return words;
}

/// For each node, the first parameter that it comes from, or the first thing with a label, or else itself.
std::vector<int> find_origins(const Graph& graph) {
  const auto is_named = [&](int id) { return !graph[id].label.empty() || graph[id].op == Op::kParameter; };
  std::vector<int> origins;
  for (int id = 0; id < graph.size(); ++id) {
    int origin = id;
    for (const int input : graph[id].inputs) {
      if (!is_named(origin) && is_named(origins[input])) origin = origins[input];
    }
    origins.push_back(origin);
  }
  return origins;
}

/// One buffer holds a loop's value before, during and after it.
std::string carry_wish(const Graph& graph, int carry) {
  const Node& repeat = *std::ranges::find_if(
      graph.nodes, [&](const Node& node) { return node.op == Op::kRepeat && node.inputs[0] == carry; });
  const std::string& label = repeat.label.empty() ? graph[repeat.inputs[1]].label : repeat.label;
  return label.empty() ? "residual" : label;
}

}  // namespace

bool is_reserved(const std::string& name) { return is_listed(kReserved, name); }

Names::Names(const Plan& plan) : plan_(plan), origins_(find_origins(plan.graph)) {
  const Graph& graph = plan.graph;
  for (const int id : graph.ports({Op::kTokens, Op::kInput, Op::kOutput})) {
    values_[id] = claim(graph[id].label);
  }
  for (const TokenAxis& axis : plan.axes.all) {
    std::string wish(axis.axis.name);
    if (taken_.contains(wish)) wish += "_rows";
    while (taken_.contains(unused(wish) + "_length")) wish += "_axis";
    axes_.push_back(claim(wish));
    taken_.insert(axes_.back() + "_length");
  }
  for (int index = 0; index < static_cast<int>(plan.weights.entries.size()); ++index) {
    const WeightEntry& entry = plan.weights.entries[index];
    if (entry.is_matrix) matrices_[index] = claim(matrix_wish(entry));
    if (!entry.is_matrix) values_[entry.parts[0][0]] = claim(constant_wish(entry.parts[0][0]));
  }
  for (const Kernel& kernel : plan.kernels) {
    for (const int root : kernel.roots) {
      if (values_.contains(root) || graph[root].op == Op::kTap) continue;
      values_[root] = graph[root].op == Op::kRepeat ? value(graph[root].inputs[0]) : claim(root_wish(root));
    }
  }
}

std::string Names::claim(const std::string& wish) { return *taken_.insert(unused(wish)).first; }

std::string Names::unused(const std::string& wish, const std::set<std::string>& locals) const {
  // Lower case keeps clear of macros, and of the runtime's types and constants.
  std::string base = identifier_from(wish);
  std::ranges::transform(base, base.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  if (base.ends_with("_sum") || base.ends_with("_index") || base.ends_with("_layout")) {
    base += "s";  // The emitter makes such names.
  }
  std::string name = is_reserved(base) || is_listed(kInUse, base) ? base += "_value" : base;
  for (int number = 2; taken_.contains(name) || locals.contains(name); ++number) {
    name = base + "_" + std::to_string(number);
  }
  return name;
}

/// "q_proj" for layers.3.self_attn.q_proj.weight; "mlp_c_proj" where another module has a c_proj too.
std::string Names::stem(int constant) const {
  const Node& node = origin(constant);
  if (node.op != Op::kParameter) return node.label.empty() ? "constant" : node.label;
  const auto module_of = [](const Node& parameter) {
    std::vector<std::string> words = words_of(parameter.name);
    if (words.size() > 1 && (words.back() == "weight" || words.back() == "bias")) words.pop_back();
    if (words.back().ends_with("_weight") || words.back().ends_with("_bias")) {
      words.back().resize(words.back().rfind('_'));
    }
    return std::pair{words.size() > 1 ? words[words.size() - 2] : "", words.back()};
  };
  const std::pair<std::string, std::string> mine = module_of(node);
  const bool ambiguous = std::ranges::any_of(plan_.graph.nodes, [&](const Node& other) {
    return other.op == Op::kParameter && other.name.loop == node.name.loop &&
           module_of(other).second == mine.second && module_of(other).first != mine.first;
  });
  return ambiguous ? mine.first + "_" + mine.second : mine.second;
}

std::string Names::constant_wish(int constant) const {
  const Node& node = origin(constant);
  if (node.op != Op::kParameter) return stem(constant);
  return stem(constant) + (node.name.at(0).ends_with("bias") ? "_bias" : "_weight");
}

std::string Names::matrix_wish(const WeightEntry& entry) const {
  const std::vector<std::string> words = words_of(origin(entry.parts[0][0]).name);
  const bool merged = entry.parts.size() > 1 || entry.parts[0].size() > 1;
  const bool in_module = words.size() > 2 && words.back() == "weight" &&
                         !origin(entry.parts[0][0]).name.before.ends_with(words[words.size() - 3] + '.');
  if (merged && in_module) return words[words.size() - 3] + "_matrix";
  return stem(entry.parts[0][0]) + (merged ? "_merged_matrix" : "_matrix");
}

std::string Names::sums(int projection) const {
  return identifier_from(stem(plan_.graph[projection].inputs[1])) + "_sum";
}

std::string Names::root_wish(int root) const {
  const Node& node = plan_.graph[root];
  // The stored value at the end of the chain of first operands.
  const auto from = [&] {
    int id = node.inputs[0];
    while (!values_.contains(id) && !plan_.graph[id].inputs.empty()) id = plan_.graph[id].inputs[0];
    return values_.contains(id) ? value(id) : "value";
  };
  if (node.op == Op::kConcat) return from() + "_" + (node.label.empty() ? "joined" : node.label);
  if (!node.label.empty()) return node.label;
  switch (node.op) {
    case Op::kCarry: return carry_wish(plan_.graph, root);
    case Op::kAttention: return "context";
    case Op::kCache: return "cache";
    case Op::kHistory: return from() + "_ring";
    case Op::kPack: return from() + "_packed";
    case Op::kUnfold: return "windows";
    case Op::kPool: return "pooled";
    case Op::kPrepend: return "sequence";
    case Op::kReduce: return node.attributes.fn == Fn::kMax ? "largest" : "sum";
    case Op::kEmbed: return stem(node.inputs[0]);
    case Op::kAngle: return "angles";
    case Op::kSlice: return from() + "_part";
    default: break;
  }
  if (const std::optional<std::string> wish = computed_wish(root)) return *wish;
  if (node.inputs.empty()) return "value";
  return from().starts_with("from_") ? from() : "from_" + from();
}

/// An unnamed elementwise value takes the name of the weights that it applies.
std::optional<std::string> Names::computed_wish(int root) const {
  const Graph& graph = plan_.graph;
  const std::vector<int> sources = plan_.fusion.sources(graph, root);
  const std::vector<int>& projections = plan_.fusion.projections[root];
  if (projections.size() == 2) return "gated";
  if (projections.size() == 1) {
    const bool joins = std::ranges::any_of(
        sources, [&](int id) { return !plan_.rates.is_constant(id) && graph[id].op != Op::kPack; });
    return (joins ? "after_" : "") + stem(graph[projections[0]].inputs[1]);
  }
  const auto constant = std::ranges::find_if(sources, [&](int id) { return plan_.rates.is_constant(id); });
  if (constant == sources.end() || origin(*constant).op != Op::kParameter) return std::nullopt;
  return stem(*constant);
}

}  // namespace tenon::codegen
