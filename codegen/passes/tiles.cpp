#include "codegen/passes/tiles.h"

#include <algorithm>

namespace tenon::codegen {
namespace {

// Past this, reading the weights once more costs under 2% of a pass, and rows no longer fit the caches.
constexpr int kChunkRows = 512;
// Each row more is a slot more in rings that straight-line code reads whole. On a microcontroller, all
// further rows together save under 2% of a prompt's instructions.
constexpr int kFewChunkRows = 4;

// A block of narrow keys and values of width 64 is 32 KiB, which stays in L1 while queries take turns.
constexpr int kBlockSlots = 128;
// Eight tiles of queries for each block that is fetched.
constexpr int kTaskQueries = 8 * layout::kTileRows;
// With fewer blocks, a second round of merging costs more than an idle thread.
constexpr int kBlocksWorthSharing = 3;

int bits_of(const Plan& plan, int cache) {
  // An encoder's own keys never reach the state, so bytes would gain nothing there.
  const bool read_by_steps = std::ranges::any_of(plan.graph.nodes, [&](const Node& node) {
    return node.op == Op::kAttention && node.inputs[1] == cache && node.shape.tokens == plan.graph.streamed;
  });
  if (plan.int8_cache && read_by_steps) return 8;
  return plan.precision == Precision::exact ? 32 : 16;
}

layout::Cache size_cache(const Plan& plan, int id) {
  const Node& cache = plan.graph[id];
  const Shape& keys = cache.shape;
  int slots = keys.tokens.extent;
  if (keys.tokens == plan.graph.streamed && cache.attributes.window > 0) {
    // A chunk's first query still needs W - 1 earlier keys, and a 16-bit value clears the slot after its own.
    slots = cache.attributes.window + plan.chunk - (bits_of(plan, id) == 16 ? 0 : 1);
    if (plan.context != 0) slots = std::min(slots, plan.context);
  }
  const int block_slots =
      slots <= layout::kStripOutputs ? layout::round_up(slots, layout::kPanelOutputs) : kBlockSlots;
  return {.bits = bits_of(plan, id),
          .heads = keys.features[0].extent,
          .key_width = keys.last_extent(),
          .value_width = plan.graph[cache.inputs[1]].shape.last_extent(),
          .block_slots = block_slots,
          .blocks = layout::divide_up(slots, block_slots),
          .sinks = cache.attributes.count};
}

}  // namespace

int choose_chunk(const Graph& graph, int wish, bool few) {
  const int usual = few ? kFewChunkRows : kChunkRows;
  return std::min(wish > 0 ? wish : usual, graph.streamed.extent);
}

int choose_encoder_chunk(int longest, int wish) { return wish > 0 ? std::min(wish, longest) : longest; }

int find_context(const Graph& graph) {
  std::vector<bool> counts_tokens(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.shape.tokens != graph.streamed) continue;
    counts_tokens[id] = node.op == Op::kPosition || std::ranges::any_of(node.inputs, [&](int input) {
                          return node.op == Op::kMap && counts_tokens[input];
                        });
    const bool keeps_all = node.op == Op::kAttention && node.attributes.causal && node.attributes.window == 0;
    if (keeps_all || (node.op == Op::kGather && counts_tokens[node.inputs[1]])) return graph.streamed.extent;
  }
  return 0;
}

Tiles choose_tiles(const Plan& plan) {
  Tiles tiles;
  for (int id = 0; id < plan.graph.size(); ++id) {
    if (plan.graph[id].op == Op::kCache) tiles.caches[id] = size_cache(plan, id);
  }
  for (const Kernel& kernel : plan.kernels) {
    if (kernel.kind != Kernel::Kind::kAttention) continue;
    const int id = kernel.roots[0];
    const Node& node = plan.graph[id];
    const layout::Cache& cache = tiles.caches.at(node.inputs[1]);
    const int group = node.shape.features[0].extent / cache.heads;
    tiles.attentions[id] = {
        .task_queries =
            std::max(group, std::min(kTaskQueries, group * std::min(plan.max_rows(kernel), kTaskQueries))),
        .shares_blocks = plan.rates.rate[id] == Rate::kToken && cache.blocks >= kBlocksWorthSharing};
  }
  return tiles;
}

}  // namespace tenon::codegen
