#include "codegen/budget.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

/// The largest number from 1 to `most` that passes, or 0. Those below one that passes are taken to pass too.
int largest(int most, const std::function<bool(int)>& passes) {
  if (most < 1 || passes(most)) return most;
  int best = 0;
  for (int failing = most; failing - best > 1;) {
    const int middle = best + ((failing - best) / 2);
    (passes(middle) ? best : failing) = middle;
  }
  return best;
}

/// RAM or flash.
struct Room {
  std::string_view name;
  std::optional<std::uint64_t> limit;
  std::vector<std::pair<std::string, std::uint64_t>> uses;

  [[nodiscard]] std::uint64_t used() const {
    std::uint64_t total = 0;
    for (const auto& [use, bytes] : uses) total += bytes;
    return total;
  }
  [[nodiscard]] bool overflows() const { return limit && used() > *limit; }
};

class Fitter {
 public:
  Fitter(const Budget& budget, const Graph& graph, const Options& options, const WeightSource& weights)
      : budget_(budget), graph_(graph), options_(options), weights_(weights) {}

  // Code and stack change a little with the chunk, so each choice is measured before it stands.
  Fitted run(const Measure& measure) {
    Plan plan = compile(graph_, options_, weights_);
    const auto can_shrink = [&] { return !options_.chunk && plan.largest_chunk() > 1; };
    do {
      if (!fits(plan) && can_shrink()) {
        plan = with_chunk(
            std::max(1, largest(plan.largest_chunk() - 1, [&](int n) { return fits(with_chunk(n)); })));
      }
      compiled_ = measure(plan);
      if (fits(plan)) return {std::move(plan), compiled_};
    } while (can_shrink());
    throw Error("{}\n{}", table(plan), remedies(plan));
  }

 private:
  [[nodiscard]] Plan with_chunk(int chunk) const {
    Options options = options_;
    options.chunk = chunk;
    return compile(graph_, options, weights_);
  }

  [[nodiscard]] std::vector<Room> rooms(const Plan& plan) const {
    const tenon_needs needs = plan.needs();
    const std::string chunk =
        plan.largest_chunk() > 0 ? fmt::format(", for a chunk of {}", plan.largest_chunk()) : "";
    Room ram{"RAM", budget_.ram, {{"state", needs.state_bytes}, {"scratch" + chunk, needs.scratch_bytes}}};
    Room flash{"flash", budget_.flash, {{"weights", needs.weights_bytes}}};
    if (budget_.text_bytes > 0)
      flash.uses.emplace_back("text, which --no-text leaves out", budget_.text_bytes);
    if (compiled_) {
      ram.uses.emplace_back("stack", compiled_->stack_bytes);
      flash.uses.emplace_back("code, with every function", compiled_->code_bytes);
    }
    return {ram, flash};
  }

  [[nodiscard]] bool fits(const Plan& plan) const {
    return std::ranges::none_of(rooms(plan), &Room::overflows);
  }

  [[nodiscard]] std::string table(const Plan& plan) const {
    std::vector<std::string> excesses;
    std::string lines;
    for (const Room& room : rooms(plan)) {
      if (!room.limit) continue;
      if (room.overflows()) {
        excesses.push_back(fmt::format("{} bytes more {}", room.used() - *room.limit, room.name));
      }
      lines += fmt::format("\n  {:<36}{:>12} of {}", room.name, room.used(), *room.limit);
      for (const auto& [use, bytes] : room.uses) lines += fmt::format("\n    {:<34}{:>12}", use, bytes);
    }
    return fmt::format("the model does not fit: it needs {}{}", fmt::join(excesses, " and "), lines);
  }

  /// The most tokens, up to `wanted`, with which `options` fit.
  [[nodiscard]] int longest_context(const Options& options, int wanted) const {
    return largest(wanted, [&](int context) {
      Options shorter = options;
      if (context < wanted) shorter.context = context;
      try {
        return fits(compile(graph_, shorter, weights_));
      } catch (const Error&) {
        return false;  // Not every model takes every context.
      }
    });
  }

  /// Changes of options, from the least loss of accuracy to the most, each with the flags that make it.
  [[nodiscard]] std::vector<std::pair<std::string, Options>> savings(const Plan& plan) const {
    std::vector<std::pair<std::string, Options>> all{{"", options_}};
    if (options_.chunk && plan.largest_chunk() > 1) all[0].first = " --chunk 1";
    all[0].second.chunk = 1;
    for (const Precision precision : {Precision::int8, Precision::int4}) {
      if (precision <= plan.precision) continue;
      all.emplace_back(all[0].first + " --precision " + name_of(precision), all[0].second).second.precision =
          precision;
    }
    const std::size_t precisions = options_.int8_cache ? 0 : all.size();
    for (std::size_t place = 0; place < precisions; ++place) {
      all.emplace_back(all[place].first + " --int8-cache", all[place].second).second.int8_cache = true;
    }
    return all;
  }

  [[nodiscard]] std::string remedies(const Plan& plan) const {
    const int declared = graph_.streams()        ? graph_.streamed.extent
                         : plan.axes.all.empty() ? 1
                                                 : plan.axes.all[0].axis.extent;
    const int wanted = options_.context.value_or(declared);
    // A context would put an end to such a stream, and so is no remedy.
    const bool is_endless = graph_.streams() && plan.context == 0 && !options_.sinks;
    std::string lines;
    int best = 0;
    for (const auto& [flags, options] : savings(plan)) {
      const int context = best == wanted ? 0 : longest_context(options, wanted);
      if (context <= best || (is_endless && context < wanted)) continue;
      best = context;
      lines += fmt::format("\n   {}{}", flags, context < wanted ? fmt::format(" --context {}", context) : "");
    }
    if (lines.empty()) {
      return "  no precision or context fits: use a smaller model, or give it more room\n"
             "  `tenon explain` shows each weight's bytes, and what lies in scratch";
    }
    return fmt::format("  any one of these would fit{}:{}", compiled_ ? ", unless code or stack grows" : "",
                       lines);
  }

  const Budget& budget_;
  const Graph& graph_;
  const Options& options_;
  const WeightSource& weights_;
  std::optional<Compiled> compiled_;
};

}  // namespace

Fitted compile_within(const Budget& budget, const Graph& graph, const Options& options,
                      const WeightSource& weights, const Measure& measure) {
  return Fitter(budget, graph, options, weights).run(measure);
}

}  // namespace tenon::codegen
