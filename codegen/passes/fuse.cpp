#include "codegen/passes/fuse.h"

#include <algorithm>
#include <set>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

/// Only indices change, so it costs nothing to repeat.
bool is_view(const Node& node) {
  switch (node.op) {
    case Op::kLiteral:
    case Op::kPosition:
    case Op::kScore:
    case Op::kAngle:
    case Op::kGather:
    case Op::kBroadcast:
    case Op::kTranspose:
    case Op::kSlice: return true;
    default: return false;
  }
}

bool is_alias(const Node& node) {
  return node.op == Op::kReshape || (node.op == Op::kSlice && node.attributes.axis == 0);
}

bool is_elementwise(const Node& node) { return node.op == Op::kMap || is_copy(node); }

/// Whether attention can compute it for one query and a vector of keys.
bool suits_scores(const Node& node) {
  const Fn fn = node.attributes.fn;
  if (node.op == Op::kPosition) return fn == Fn::kQuery || fn == Fn::kKey || fn == Fn::kDistance;
  return node.op == Op::kMap || (is_view(node) && node.op != Op::kAngle);
}

/// Whether `reader` reads its inputs element by element, and can thus take them as expressions.
bool takes_expression(const Node& reader) {
  return is_elementwise(reader) || reader.op == Op::kReduce || reader.op == Op::kConcat;
}

/// Whether `reader` needs `input` to lie in memory, row by row.
bool takes_address(const Node& reader, int input) {
  if (reader.op == Op::kGather || reader.op == Op::kEmbed) return input == reader.inputs[0];
  return is_alias(reader) || !(takes_expression(reader) || is_view(reader));
}

class Fuser {
 public:
  Fuser(const Graph& graph, const Rates& rates)
      : graph_(graph),
        rates_(rates),
        readers_(graph.size()),
        forced_(graph.size()),
        last_pack_(graph.size(), kNone) {
    for (int id = 0; id < graph.size(); ++id) {
      if (rates.is_constant(id)) continue;
      for (const int input : data_inputs(graph[id])) readers_[input].push_back(id);
      for (const int input : graph[id].inputs) last_pack_[id] = std::max(last_pack_[id], last_pack_[input]);
      if (graph[id].op == Op::kPack) last_pack_[id] = id;
    }
    for (int id = graph.size() - 1; id >= 0; --id) {
      if (repeats_constant(id)) readers_[graph[id].inputs[0]].push_back(id);
    }
    for (const int repeat : graph.ports({Op::kRepeat})) keep_products_for_taps(repeat);
  }

  /// Inlines all that it can, then stores whatever turns out not to fit its place, until nothing changes.
  Fusion run() {
    for (;;) {
      Fusion fusion = assign_roles();
      bool settled = true;
      for (int id = 0; id < graph_.size(); ++id) {
        if (fusion.role[id] != Role::kRoot) continue;
        for (const int misfit : attach_projections(fusion, id)) {
          forced_[misfit] = true;
          settled = false;
        }
      }
      if (settled) return fusion;
    }
  }

 private:
  /// The image would hold each repetition.
  [[nodiscard]] bool repeats_constant(int id) const {
    const Node& node = graph_[id];
    return rates_.is_constant(id) && node.op == Op::kBroadcast && !readers_[id].empty() &&
           node.shape.width() > graph_[node.inputs[0]].shape.width();
  }

  /// A loop also waits for the products that only its taps read, so those cannot take its result as epilogue.
  void keep_products_for_taps(int repeat) {
    int last = kNone;
    for (const int tap : graph_.ports({Op::kTap})) {
      if (rates_.varies_in[tap] == rates_.runs_in[repeat]) last = std::max(last, last_pack_[tap]);
    }
    for (const int id : graph_.ports({Op::kProject})) {
      if (last_pack_[id] > last_pack_[repeat] && last_pack_[id] <= last) forced_[id] = true;
    }
  }

  [[nodiscard]] Fusion assign_roles() const {
    Fusion fusion{std::vector<Role>(graph_.size()), std::vector<std::vector<int>>(graph_.size())};
    std::vector<int> owner(graph_.size(), kNone);
    for (int id = graph_.size() - 1; id >= 0; --id) {
      owner[id] = sole_owner(id, owner);
      fusion.role[id] = role_of(id, owner[id] != id);
    }
    return fusion;
  }

  /// The one root in whose expression all readers of `id` lie, else `id` itself.
  [[nodiscard]] int sole_owner(int id, const std::vector<int>& owner) const {
    const Op op = graph_[id].op;
    if (forced_[id] || readers_[id].empty() || (op != Op::kMap && op != Op::kProject)) return id;
    const int first = owner[readers_[id].front()];
    const bool fits = std::ranges::all_of(readers_[id], [&](int reader) {
      return takes_expression(graph_[reader]) && owner[reader] == first && rates_.run_together(id, reader);
    });
    return fits ? first : id;
  }

  [[nodiscard]] Role role_of(int id, bool owned) const {
    const Node& node = graph_[id];
    const bool addressed = std::ranges::any_of(readers_[id], [&](int reader) {
      return rates_.rate[id] != Rate::kPair && takes_address(graph_[reader], id);
    });
    if ((node.op == Op::kLiteral || repeats_constant(id)) && !addressed && !forced_[id]) return Role::kInline;
    if (rates_.is_constant(id)) return readers_[id].empty() ? Role::kUnneeded : Role::kGiven;
    if (node.op == Op::kTokens || node.op == Op::kInput) return Role::kGiven;
    if (rates_.rate[id] == Rate::kPair) {
      if (suits_scores(node)) return Role::kInline;
      throw Error(
          "a value of shape {} cannot be part of a score expression, which is all that `pairs` is for\n"
          "  use only elementwise operations and `gather`, and for positions `query`, `key` and `distance`",
          to_string(node.shape));
    }
    if (forced_[id]) return Role::kRoot;
    if (is_alias(node)) return Role::kAlias;
    return owned || (is_view(node) && !addressed) ? Role::kInline : Role::kRoot;
  }

  /// Makes `root` the epilogue of the latest product that it reads. Returns the nodes that stand in the way.
  std::vector<int> attach_projections(Fusion& fusion, int root) const {
    const std::vector<int> region = fusion.region(graph_, root);
    const int input = graph_[root].inputs.empty() ? kNone : graph_[root].inputs.back();
    if (graph_[root].op == Op::kRepeat && region.size() > 1 && !can_update_in_place(fusion, root, region)) {
      return {input};
    }

    std::vector<int> projections;
    std::ranges::copy_if(region, std::back_inserter(projections),
                         [&](int id) { return graph_[id].op == Op::kProject; });
    if (projections.empty()) return {};
    const int pack = last_pack_[root];
    std::vector<int> earlier;
    std::ranges::copy_if(projections, std::back_inserter(earlier),
                         [&](int id) { return graph_[id].inputs[0] != pack; });
    if (!earlier.empty()) return earlier;

    // The product runs once, so all else that its epilogues read must be there before it.
    const bool ready = std::ranges::all_of(fusion.sources(graph_, root), [&](int source) {
      return source == pack || last_pack_[source] < pack;
    });
    const bool elementwise = is_elementwise(graph_[root]) || graph_[root].op == Op::kProject;
    if (!ready || !elementwise || projections.size() > 2 ||
        (graph_[root].op == Op::kOutput && precedes_state(pack))) {
      return projections;
    }
    fusion.projections[root] = projections;
    return {};
  }

  /// A repeat overwrites its carry, which is safe while each element is read only at its own place.
  [[nodiscard]] bool can_update_in_place(const Fusion& fusion, int repeat,
                                         const std::vector<int>& region) const {
    const auto is_tap = [](const Node& node) { return node.op == Op::kTap; };
    if (std::ranges::any_of(graph_.nodes, is_tap)) return false;  // A tap may read the carry at any time.
    return std::ranges::none_of(region, [&](int id) {
      return !is_elementwise(graph_[id]) &&
             std::ranges::contains(fusion.sources(graph_, id), graph_[repeat].inputs[0]);
    });
  }

  /// Such a product runs on all rows, while outputs have room only for the wanted ones. A loop runs whole, so
  /// all that it needs precedes any state in it.
  [[nodiscard]] bool precedes_state(int pack) const {
    std::set<int> loops_with_state;
    for (int id = 0; id < graph_.size(); ++id) {
      if (rates_.rate[id] != Rate::kToken) continue;
      const bool is_state = holds_state(graph_[id]);
      if (is_state && rates_.runs_in[id] != kNone) loops_with_state.insert(rates_.runs_in[id]);
      if ((is_state || loops_with_state.contains(rates_.runs_in[id])) && last_pack_[id] >= pack) return true;
    }
    return false;
  }

  const Graph& graph_;
  const Rates& rates_;
  std::vector<std::vector<int>> readers_;
  std::vector<bool> forced_;
  std::vector<int> last_pack_;  ///< The latest pack that each node depends on. Products run in that order.
};

void walk(const Graph& graph, const Fusion& fusion, int id, std::set<int>& region, std::set<int>& sources) {
  if (!region.insert(id).second) return;
  for (const int input : data_inputs(graph[id])) {
    if (fusion.role[input] == Role::kInline || fusion.role[input] == Role::kAlias) {
      walk(graph, fusion, input, region, sources);
    } else {
      sources.insert(input);
    }
  }
}

}  // namespace

bool holds_state(const Node& node) { return node.op == Op::kCache || node.op == Op::kHistory; }

bool is_copy(const Node& node) {
  return node.op == Op::kCarry || node.op == Op::kRepeat || node.op == Op::kOutput;
}

std::vector<int> data_inputs(const Node& node) {
  switch (node.op) {
    case Op::kPack:
    case Op::kProject: return {node.inputs[0]};
    case Op::kEmbed:
    case Op::kRepeat: return {node.inputs[1]};
    default: return node.inputs;
  }
}

std::vector<int> Fusion::sources(const Graph& graph, int root) const {
  std::set<int> inside;
  std::set<int> outside;
  walk(graph, *this, root, inside, outside);
  return {outside.begin(), outside.end()};
}

std::vector<int> Fusion::region(const Graph& graph, int root) const {
  std::set<int> inside;
  std::set<int> outside;
  walk(graph, *this, root, inside, outside);
  return {inside.begin(), inside.end()};
}

Fusion fuse(const Graph& graph, const Rates& rates) { return Fuser(graph, rates).run(); }

}  // namespace tenon::codegen
