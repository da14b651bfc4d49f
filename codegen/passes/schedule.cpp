#include "codegen/passes/schedule.h"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

namespace tenon::codegen {
namespace {

using Kind = Kernel::Kind;

/// Makes a kernel of each product and of each other root, then orders them depth first. That keeps a value's
/// writer next to its first reader, so neighbours merge into one loop over rows and lifetimes stay short.
class Scheduler {
 public:
  Scheduler(const Graph& graph, const Rates& rates, const Fusion& fusion)
      : graph_(graph), rates_(rates), fusion_(fusion) {
    std::map<int, int> products;
    for (int id = 0; id < graph.size(); ++id) {
      if (fusion.role[id] != Role::kRoot) continue;
      int step = static_cast<int>(steps_.size());
      if (!fusion.projections[id].empty()) {
        step = products.try_emplace(graph[fusion.projections[id][0]].inputs[0], step).first->second;
      }
      if (step == static_cast<int>(steps_.size())) steps_.push_back(step_for(id));
      steps_[step].roots.push_back(id);
      step_of_[id] = step;
    }
    // Pairs of panels must start at even places.
    for (Kernel& step : steps_) {
      std::ranges::stable_sort(step.roots, std::greater{},
                               [&](int root) { return fusion.projections[root].size(); });
    }
  }

  std::vector<Kernel> run() {
    visit_all([](const Kernel& step) { return step.rate == Rate::kEncode; });
    visit_all([&](const Kernel& step) { return holds_state(graph_[step.roots[0]]); });
    mark_end_of_state();
    visit_all([](const Kernel&) { return true; });
    return kernels_;
  }

 private:
  [[nodiscard]] Kernel step_for(int root) const {
    const Node& node = graph_[root];
    Kind kind = fusion_.projections[root].empty() ? Kind::kRows : Kind::kProduct;
    if (node.op == Op::kAttention) kind = Kind::kAttention;
    if (node.op == Op::kTap) kind = Kind::kTap;
    const Axis tokens = node.op == Op::kHistory ? graph_[node.inputs[0]].shape.tokens : node.shape.tokens;
    return {.kind = kind, .rate = rates_.rate[root], .loop = rates_.runs_in[root], .tokens = tokens};
  }

  template <class Predicate>
  void visit_all(const Predicate& chosen) {
    for (int step = 0; step < static_cast<int>(steps_.size()); ++step) {
      if (chosen(steps_[step])) visit(step);
    }
  }

  [[nodiscard]] std::vector<int> needs(int step) const {
    std::vector<int> earlier;
    for (const int root : steps_[step].roots) {
      std::vector<int> sources = fusion_.sources(graph_, root);
      if (graph_[root].op == Op::kRepeat) sources.push_back(graph_[root].inputs[0]);
      for (const int source : sources) {
        if (step_of_.contains(source)) earlier.push_back(step_of_.at(source));
      }
    }
    return earlier;
  }

  /// A loop is placed whole: first all that it needs from outside, and last the step that overwrites its
  /// carry.
  void visit(int step) {
    if (placed_.contains(step)) return;
    if (steps_[step].loop == kNone) return place(step);
    std::vector<int> body;
    for (int other = 0; other < static_cast<int>(steps_.size()); ++other) {
      if (steps_[other].loop == steps_[step].loop && steps_[other].rate == steps_[step].rate) {
        body.push_back(other);
      }
    }
    std::ranges::stable_partition(body, [&](int member) {
      return std::ranges::none_of(steps_[member].roots,
                                  [&](int root) { return graph_[root].op == Op::kRepeat; });
    });
    for (const int member : body) {
      for (const int earlier : needs(member)) {
        if (!std::ranges::contains(body, earlier)) visit(earlier);
      }
    }
    for (const int member : body) place(member);
  }

  void place(int step) {
    if (placed_.contains(step)) return;
    if (!entered_.insert(step).second) throw std::logic_error("the kernels depend on each other in a cycle");
    for (const int earlier : needs(step)) steps_[step].loop == kNone ? visit(earlier) : place(earlier);
    placed_.insert(step);
    if (!kernels_.empty() && can_join(kernels_.back(), steps_[step])) {
      kernels_.back().roots.push_back(steps_[step].roots[0]);
    } else {
      kernels_.push_back(steps_[step]);
    }
  }

  [[nodiscard]] bool can_join(const Kernel& kernel, const Kernel& step) const {
    if (kernel.kind != Kind::kRows || step.kind != Kind::kRows || kernel.ends_state) return false;
    if (kernel.rate != step.rate || kernel.loop != step.loop || kernel.tokens != step.tokens) return false;
    return !need_barrier(graph_, fusion_, kernel, step);
  }

  void mark_end_of_state() {
    for (const int output : graph_.ports({Op::kOutput})) {
      if (graph_.streams() && placed_.contains(step_of_.at(output))) {
        throw std::logic_error("an output is written before the state is complete");
      }
    }
    for (auto kernel = kernels_.rbegin(); kernel != kernels_.rend() && kernel->rate == Rate::kToken;
         ++kernel) {
      kernel->ends_state =
          std::ranges::any_of(kernel->roots, [&](int root) { return holds_state(graph_[root]); });
      if (kernel->ends_state) return;
    }
  }

  const Graph& graph_;
  const Rates& rates_;
  const Fusion& fusion_;
  std::vector<Kernel> steps_;
  std::map<int, int> step_of_;
  std::set<int> entered_;
  std::set<int> placed_;
  std::vector<Kernel> kernels_;
};

}  // namespace

int holder_of(const Graph& graph, int value) {
  return graph[value].op == Op::kRepeat ? graph[value].inputs[0] : value;
}

bool reads_across_rows(const Graph& graph, int reader, int source) {
  const Op op = graph[reader].op;
  return holds_state(graph[source]) || op == Op::kUnfold || op == Op::kPool || op == Op::kPrepend;
}

bool need_barrier(const Graph& graph, const Fusion& fusion, const Kernel& earlier, const Kernel& later) {
  const auto holder = [&](int value) { return holder_of(graph, value); };
  const auto reads_other_rows = [&](const Kernel& reader, const Kernel& writer) {
    return std::ranges::any_of(reader.roots, [&](int root) {
      return std::ranges::any_of(fusion.sources(graph, root), [&](int source) {
        return reads_across_rows(graph, root, source) &&
               std::ranges::contains(writer.roots, holder(source), holder);
      });
    });
  };
  // An earlier kernel reads what a later one writes where that is a loop's carry.
  return reads_other_rows(later, earlier) || reads_other_rows(earlier, later);
}

std::vector<Kernel> schedule(const Graph& graph, const Rates& rates, const Fusion& fusion) {
  return Scheduler(graph, rates, fusion).run();
}

}  // namespace tenon::codegen
