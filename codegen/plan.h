// All that the emitter and the packer need to know: what runs in which order, and where everything lies.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "codegen/graph.h"
#include "codegen/passes/fuse.h"
#include "codegen/passes/rates.h"
#include "codegen/passes/schedule.h"
#include "codegen/token_axes.h"
#include "runtime/layout.h"
#include "runtime/state_layout.h"
#include "runtime/tenon.h"

namespace tenon::codegen {

enum class Area : std::uint8_t {
  kWeights,
  kCaller,
  kState,
  kScratch,
  kThread,  ///< One row, in a thread's own scratch.
  kStack,   ///< One short row.
};

struct Place {
  Area area{};
  std::size_t offset = 0;
  std::size_t bytes = 0;
  std::size_t stride = 0;  ///< From one pass of its loop to the next; 0 if all passes use the same bytes.
  int first_kernel = 0;    ///< Scratch is in use from this kernel
  int last_kernel = 0;     ///< to this one.
  bool chunked = false;    ///< Whether it holds only the rows that its sweep is at.
};

/// One entry of the weight image: a constant as floats, or a packed matrix.
struct WeightEntry {
  /// The constants that it holds. A matrix has a list for each epilogue, of one constant or two whose panels
  /// take turns.
  std::vector<std::vector<int>> parts;
  bool is_matrix = false;
  layout::Matrix matrix{};
  int loop = kNone;
  Place place;
};

struct WeightLayout {
  std::vector<WeightEntry> entries;
  std::map<int, int> entry_of;  ///< For each given constant, pack and embed.
  std::size_t bytes = 0;
  std::uint64_t hash = 0;

  [[nodiscard]] const WeightEntry& of(int node) const { return entries[entry_of.at(node)]; }
};

struct AttentionTiles {
  int task_queries = 0;
  bool shares_blocks = false;  ///< Whether threads may divide the keys of a single token.
};

struct Tiles {
  std::map<int, layout::Cache> caches;
  std::map<int, AttentionTiles> attentions;
};

struct Memory {
  std::map<int, Place> places;  ///< Of each root that has a value. A repeat's is that of its carry.
  std::map<int, Place> shared;  ///< Of each attention that shares blocks.
  std::size_t state_bytes = 0;
  std::size_t branch_bytes = 0;  ///< What was encoded lies past this.
  std::size_t buffer_bytes = 0;  ///< The scratch goes on with a pass's tokens, then each thread's own.
  std::size_t thread_bytes = 0;
  std::vector<std::size_t> working_bytes;  ///< What each kernel's tiles use of a thread's scratch.
};

struct StateDescription {
  std::vector<layout::Region> regions;
  std::uint64_t contents = 0;  ///< A hash that is the same for any context and chunk.
  layout::Stream stream{};
};

struct Plan {
  Graph graph;
  Precision precision{};
  bool int8_cache = false;
  bool straight_line = false;  ///< A tiny model: plain f32 statements, without tiles or vectors,
  bool unrolled = false;       ///< and one for each element.
  bool profile = false;        ///< Whether each kernel tells the observer when it is done.
  bool guards = false;         ///< Whether gaps part the buffers in scratch, and a sanitizer is told of them.
  int chunk = 0;               ///< Rows of the streamed axis in one pass.
  int encoder_chunk = 0;       ///< Rows of any other axis in one pass of a sweep.
  int context = 0;             ///< Tokens that can be fed; 0 for no limit.
  TokenAxes axes;
  Rates rates;
  Fusion fusion;
  std::vector<Kernel> kernels;
  Tiles tiles;
  WeightLayout weights;
  Memory memory;
  StateDescription state;

  /// The most rows that a value on `tokens` has at once.
  [[nodiscard]] int max_rows(Axis tokens) const {
    return tokens.extent == 0 ? 1 : tokens == graph.streamed ? chunk : tokens.extent;
  }
  /// The most rows that a kernel runs on at once.
  [[nodiscard]] int max_rows(const Kernel& kernel) const {
    return kernel.sweep == kNone ? max_rows(kernel.tokens) : encoder_chunk;
  }
  /// The most rows that a product multiplies at once.
  [[nodiscard]] int product_rows(const Kernel& product) const {
    return max_rows(product) * static_cast<int>(stacked_rows(graph[pack_of(product)].shape));
  }
  [[nodiscard]] bool has_sweeps() const {
    return std::ranges::any_of(kernels, [](const Kernel& kernel) { return kernel.sweep != kNone; });
  }
  [[nodiscard]] int largest_chunk() const { return std::max(chunk, encoder_chunk); }
  /// The pack that a product kernel reads.
  [[nodiscard]] int pack_of(const Kernel& product) const {
    return graph[fusion.projections[product.roots[0]][0]].inputs[0];
  }
  [[nodiscard]] tenon_needs needs() const {
    return {.layout = weights.hash,
            .weights_bytes = weights.bytes,
            .state_bytes = memory.state_bytes,
            .scratch_bytes = memory.buffer_bytes + layout::token_table_bytes(chunk) + memory.thread_bytes,
            .thread_scratch_bytes = memory.thread_bytes,
            .branch_bytes = memory.branch_bytes};
  }
};

}  // namespace tenon::codegen
