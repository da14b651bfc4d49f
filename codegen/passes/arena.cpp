#include "codegen/passes/arena.h"

#include <algorithm>
#include <map>

#include "codegen/interface.h"

namespace tenon::codegen {
namespace {

using layout::whole_lines;

// A row up to this long is a local variable, which the compiler may keep in registers.
constexpr std::int64_t kStackFloats = 16;

struct Use {
  int first_kernel = kNone;
  int last_kernel = kNone;
  bool stays_in_row = true;
  bool stays_in_sweep = true;
  bool crosses_stages = false;
};

class MemoryPlanner {
 public:
  explicit MemoryPlanner(const Plan& plan) : plan_(plan), graph_(plan.graph) {}

  Memory run() {
    memory_.state_bytes = sizeof(layout::StateHeader);
    const std::size_t gap = plan_.guards ? layout::kLineBytes : 0;
    std::vector<std::size_t> row_bytes(plan_.kernels.size());
    for (const auto& [value, use] : find_uses()) {
      Place& place = memory_.places[value] = place_for(value, use);
      if (place.area == Area::kThread) {
        place.offset = append(row_bytes[use.first_kernel], whole_lines(place.bytes) + gap);
      }
    }
    place_in_state(Rate::kToken);
    memory_.branch_bytes = memory_.state_bytes;
    place_in_state(Rate::kEncode);
    // Without an `encode` of its own, a decoder prepares that part again at each reset.
    if (interface_of(plan_).prepares) memory_.branch_bytes = memory_.state_bytes;
    for (int index = 0; index < static_cast<int>(plan_.kernels.size()); ++index) {
      const std::size_t working = memory_.working_bytes.emplace_back(working_bytes(index));
      memory_.thread_bytes = std::max({memory_.thread_bytes, row_bytes[index], whole_lines(working) + gap});
    }

    std::vector<Place*> scratch;
    for (auto* places : {&memory_.places, &memory_.shared}) {
      for (auto& [value, place] : *places) {
        if (place.area == Area::kScratch) scratch.push_back(&place);
      }
    }
    // C has no empty arrays.
    memory_.buffer_bytes = std::max<std::size_t>(pack_by_lifetime(scratch, gap), layout::kLineBytes);
    for (int id = 0; id < graph_.size(); ++id) {
      if (graph_[id].op == Op::kRepeat) memory_.places[id] = memory_.places.at(holder_of(graph_, id));
    }
    return memory_;
  }

 private:
  static std::size_t append(std::size_t& end, std::size_t bytes) { return (end += bytes) - bytes; }

  [[nodiscard]] std::map<int, Use> find_uses() const {
    std::map<int, Use> uses;
    const std::vector<Kernel>& kernels = plan_.kernels;
    for (int index = 0; index < static_cast<int>(kernels.size()); ++index) {
      const auto touch = [&](int value, bool same_row) {
        Use& use = uses.try_emplace(holder_of(graph_, value), Use{.first_kernel = index}).first->second;
        const Kernel& writer = kernels[use.first_kernel];
        use.stays_in_row =
            use.stays_in_row && same_row && index == use.first_kernel && writer.kind == Kernel::Kind::kRows;
        use.stays_in_sweep =
            use.stays_in_sweep && writer.sweep != kNone && writer.sweep == kernels[index].sweep;
        use.crosses_stages = use.crosses_stages || writer.rate != kernels[index].rate;
        // What a loop reads from outside is needed again on its next pass.
        use.last_kernel =
            std::max(use.last_kernel, writer.loop == kernels[index].loop ? index : end_of_loop(index));
      };
      for (const int root : kernels[index].roots) {
        for (const int source : plan_.fusion.sources(graph_, root)) {
          if (plan_.fusion.role[source] == Role::kRoot) {
            touch(source, !reads_across_rows(graph_, root, source));
          }
        }
        if (graph_[root].op != Op::kTap) touch(root, true);
      }
    }
    return uses;
  }

  [[nodiscard]] int end_of_loop(int index) const {
    const Kernel& first = plan_.kernels[index];
    const auto continues = [&](const Kernel& kernel) {
      return first.loop != kNone && kernel.loop == first.loop && kernel.rate == first.rate;
    };
    while (index + 1 < static_cast<int>(plan_.kernels.size()) && continues(plan_.kernels[index + 1])) ++index;
    return index;
  }

  [[nodiscard]] Place place_for(int value, const Use& use) const {
    Place place{
        .area = area_of(value, use), .first_kernel = use.first_kernel, .last_kernel = use.last_kernel};
    if (place.area == Area::kStack || place.area == Area::kThread) {
      place.bytes = graph_[value].shape.width() * sizeof(float);
    } else if (place.area == Area::kScratch && use.stays_in_sweep) {
      place.chunked = true;
      place.bytes = bytes_of(value, plan_.encoder_chunk);
    } else {
      // Its other rows must outlast every kernel of a sweep that it takes part in.
      while (in_one_sweep(place.first_kernel - 1, place.first_kernel)) --place.first_kernel;
      while (in_one_sweep(place.last_kernel, place.last_kernel + 1)) ++place.last_kernel;
      place.bytes = bytes_of(value, plan_.max_rows(graph_[value].shape.tokens));
    }
    return place;
  }

  [[nodiscard]] bool in_one_sweep(int earlier, int later) const {
    const std::vector<Kernel>& kernels = plan_.kernels;
    return earlier >= 0 && later < std::ssize(kernels) && kernels[earlier].sweep != kNone &&
           kernels[earlier].sweep == kernels[later].sweep;
  }

  [[nodiscard]] Area area_of(int value, const Use& use) const {
    const Node& node = graph_[value];
    if (node.op == Op::kOutput) return Area::kCaller;
    const bool remembered = holds_state(node) && plan_.rates.rate[value] == Rate::kToken;
    if (remembered || use.crosses_stages) return Area::kState;
    if (!use.stays_in_row) return Area::kScratch;
    return plan_.straight_line || node.shape.width() <= kStackFloats ? Area::kStack : Area::kThread;
  }

  [[nodiscard]] std::size_t bytes_of(int value, int rows) const {
    const Node& node = graph_[value];
    if (node.op == Op::kCache) return plan_.tiles.caches.at(value).bytes();
    const std::size_t row = node.op == Op::kPack
                                ? plan_.weights.of(value).matrix.row_bytes() * stacked_rows(node.shape)
                                : node.shape.width() * sizeof(float);
    return whole_lines(row * rows);
  }

  void place_in_state(Rate rate) {
    for (auto& [value, place] : memory_.places) {
      if (place.area != Area::kState || plan_.rates.rate[value] != rate) continue;
      const int loop = plan_.rates.runs_in[value];
      place.stride = loop == kNone ? 0 : place.bytes;
      place.offset = append(memory_.state_bytes, place.bytes * graph_.passes_of(loop));
    }
  }

  /// What each thread of a product or an attention needs for itself.
  std::size_t working_bytes(int index) {
    const Kernel& kernel = plan_.kernels[index];
    if (kernel.kind == Kernel::Kind::kProduct) {
      return plan_.weights.of(plan_.pack_of(kernel)).matrix.thread_bytes(plan_.product_rows(kernel));
    }
    if (kernel.kind != Kernel::Kind::kAttention) return 0;
    const Node& attention = graph_[kernel.roots[0]];
    const layout::Cache& cache = plan_.tiles.caches.at(attention.inputs[1]);
    const AttentionTiles& tiles = plan_.tiles.attentions.at(kernel.roots[0]);
    if (tiles.shares_blocks) {
      memory_.shared[kernel.roots[0]] = {.area = Area::kScratch,
                                         .bytes = cache.shared_bytes(attention.shape.features[0].extent),
                                         .first_kernel = index,
                                         .last_kernel = index};
    }
    return cache.thread_bytes(tiles.task_queries);
  }

  const Plan& plan_;
  const Graph& graph_;
  Memory memory_;
};

}  // namespace

std::size_t pack_by_lifetime(std::vector<Place*> places, std::size_t gap) {
  // Largest first, each in the lowest space that it fits.
  std::ranges::stable_sort(places, std::greater{}, &Place::bytes);
  std::vector<const Place*> placed;  // By offset.
  std::size_t end = 0;
  for (Place* place : places) {
    place->offset = 0;
    for (const Place* other : placed) {
      const bool coexist =
          other->first_kernel <= place->last_kernel && place->first_kernel <= other->last_kernel;
      if (coexist && other->offset < place->offset + place->bytes + gap) {
        place->offset = std::max(place->offset, other->offset + other->bytes + gap);
      }
    }
    placed.insert(std::ranges::upper_bound(placed, place->offset, {}, &Place::offset), place);
    end = std::max(end, place->offset + place->bytes + gap);
  }
  return end;
}

Memory plan_memory(const Plan& plan) { return MemoryPlanner(plan).run(); }

}  // namespace tenon::codegen
