// Attention over a ring of keys and values, without a matrix of scores.
//
// A query takes a softmax over each block of keys by itself, and these are merged in order. Blocks start at
// fixed positions, so the result is the same for any chunking and whichever thread took a block.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/kv_cache.h"
#include "runtime/layout.h"
#include "runtime/pass.h"
#include "runtime/tile.h"
#include "runtime/vector_math.h"

namespace tenon::rt::inline HWY_NAMESPACE {

struct AttentionShape {
  int heads;  ///< Of queries.
  bool causal;
  int window;        ///< Keys that a query sees; 0 for all.
  int task_queries;  ///< Queries that read a block while it is in cache.
};

/// What a score expression knows of one query and a vector of keys.
struct Pairs {
  int row;
  int head;
  std::int64_t query_position;
  std::int64_t first_key;

  [[nodiscard]] TENON_INLINE float query() const { return to_float(query_position); }
  [[nodiscard]] TENON_INLINE Floats key() const { return iota(Lanes{0}) + to_float(first_key); }
  [[nodiscard]] TENON_INLINE Floats distance() const {
    return iota(Lanes{static_cast<int>(first_key - query_position)});
  }
};

struct PlainScores {
  TENON_INLINE Floats operator()(Floats score, const Pairs& /*pairs*/) const { return score; }
};

/// What an attention reads and writes besides its cache.
struct AttentionOperands {
  const float* queries;  ///< [rows, heads, key width].
  int query_stride;
  int first_row = 0;  ///< Which `queries` and `out` point to.
  float* out;         ///< [rows, heads, value width].
  float scale;
  int key_axis = 0;                     ///< Whose length the keys have, unless the mask is causal.
  const float* sink_queries = nullptr;  ///< What meets the sinks, laid out like the queries.
  std::uint8_t* partials = nullptr;     ///< If given, threads may divide a single token's blocks among them.
};

/// Rows that read the same keys.
template <AttentionShape kShape, Cache kLayout, class Expression>
struct Attention {
  AttentionOperands operands;
  const Expression& expression;
  Rows rows;
  KvCache<kLayout> cache;
  int key_count;  ///< Unless the mask is causal.
  const Token* tokens = nullptr;
  std::int64_t position = 0;  ///< Of row 0, if the rows are of one sequence.
  KvCache<kLayout> trunk{};   ///< Holds the blocks that end at or before
  std::int64_t shared = 0;    ///< this position.
  bool once = false;          ///< Whether the keys leave the caches before the next step.

  [[nodiscard]] bool is_one_bunch() const { return rows.count() * kGroup <= kShape.task_queries; }

  /// For rows that are one bunch.
  void run_head(int kv_head, std::uint8_t* own) const {
    attend(kv_head, {0, rows.count() * kGroup}, Workspace(own));
  }

  /// Fetches the first strip of keys that the rows see, and its values. A short cache has ended before a
  /// processor would see a pattern in it.
  TENON_INLINE void prefetch_start(int kv_head) const {
    const std::int64_t start = start_of({0, 1}, 0);
    const std::uint8_t* block = block_at(kv_head, start);
    const int slots = smaller(slots_seen({0, 1}, start).end, kStripOutputs);
    const std::size_t key_bytes = kLayout.key_offset(smaller(round_up(slots, 2 * kPanelOutputs), kBlock));
    for (std::size_t at = 0; at < key_bytes; at += kLineBytes) __builtin_prefetch(block + at, 0, 2);
    for (std::size_t at = kLayout.scales_offset(); at < kLayout.value_offset(slots); at += kLineBytes) {
      __builtin_prefetch(block + at, 0, 2);
    }
  }

  void run(const Pass& pass) const {
    const int threads = pass.thread_count();
    if (rows.count() == 1 && operands.partials != nullptr && kLayout.heads % threads != 0 &&
        blocks_of({0, 1}) > 1) {
      return run_by_blocks(pass, floats(operands.partials));
    }
    // The last queries see the most keys, so their tasks start first.
    const int bunches = divide_up(rows.count() * kGroup, kShape.task_queries);
    const int units = kLayout.heads * bunches;
    const int tasks = bunches == 1 ? smaller(units, threads) : units;
    parallel_for(pass, tasks, [=, *this](int task, std::uint8_t* own) {
      const Rows mine = share(units, task, tasks);
      for (int unit = mine.begin; unit < mine.end; ++unit) {
        const int first = (bunches - 1 - (unit % bunches)) * kShape.task_queries;
        attend(unit / bunches, {first, smaller(first + kShape.task_queries, rows.count() * kGroup)},
               Workspace(own));
      }
    });
  }

 private:
  // The queries of one key/value head are numbered token by token, kGroup for each.
  static constexpr int kGroup = kShape.heads / kLayout.heads;
  static constexpr int kBlock = kLayout.block_slots;
  static constexpr int kMaxRows = smaller(kShape.task_queries, kMostRows);
  // Scores come in whole vectors, and their weights in whole words of values.
  static constexpr int kSlotStep = larger(kLanes, kLayout.per_word());
  static constexpr int kPartial = kLayout.partial_floats();
  static constexpr int kUnit = kGroup * kPartial;  // One token's queries with one block.
  static constexpr int kPeak = kLayout.value_panels() * kPanelOutputs;
  static constexpr int kTotal = kPeak + 1;
  static constexpr std::size_t kQueryBytes = kLayout.query_bytes();
  static constexpr std::size_t kQueryScale = kQueryBytes - sizeof(float);
  static constexpr float kLowest = -__FLT_MAX__;  // Finite, so that a row of -infinity gives zeros, not NaN.
  using Ring = KvCache<kLayout>;
  using ValueProduct = Product<kLayout.value_format()>;

  struct Workspace {
    explicit Workspace(std::uint8_t* own)
        : queries(own),
          merged(floats(own + (kShape.task_queries * kQueryBytes))),
          partials(merged + (kShape.task_queries * kPartial)),
          scores(partials + (kMaxRows * kPartial)),
          weights(reinterpret_cast<std::uint8_t*>(scores + (kMaxRows * kBlock))) {}
    std::uint8_t* queries;
    float* merged;
    float* partials;
    float* scores;
    std::uint8_t* weights;
  };

  [[nodiscard]] int row_of(int query) const { return rows.begin + (query / kGroup); }
  [[nodiscard]] std::ptrdiff_t rows_before(int query) const { return row_of(query) - operands.first_row; }
  [[nodiscard]] static int head_of(int kv_head, int query) { return (kv_head * kGroup) + (query % kGroup); }

  [[nodiscard]] Positions visible(int query) const {
    if constexpr (!kShape.causal) return {0, key_count};
    const std::int64_t end = position + row_of(query) + 1;
    return {kShape.window == 0 ? 0 : larger<std::int64_t>(end - kShape.window, 0), end};
  }

  /// The slots that some of `queries` see, in the block that starts at `start`. It may be empty.
  [[nodiscard]] Rows slots_seen(Rows some, std::int64_t start) const {
    if (is_sinks(start)) {
      return {0, static_cast<int>(smaller<std::int64_t>(kLayout.sinks, visible(some.end - 1).begin))};
    }
    const auto slot = [&](std::int64_t at) {
      return static_cast<int>(smaller<std::int64_t>(larger<std::int64_t>(at - start, 0), kBlock));
    };
    return {slot(visible(some.begin).begin), slot(visible(some.end - 1).end)};
  }

  static constexpr bool is_sinks(std::int64_t start) { return kLayout.sinks > 0 && start == Ring::kSinks; }

  [[nodiscard]] TENON_INLINE const std::uint8_t* block_at(int kv_head, std::int64_t start) const {
    return ((is_sinks(start) ? 0 : start) + kBlock <= shared ? trunk : cache).block(kv_head, start);
  }

  /// 1 if the window of some of `queries` has left a sink behind.
  [[nodiscard]] int sink_blocks(Rows some) const {
    return kLayout.sinks > 0 && visible(some.end - 1).begin > 0 ? 1 : 0;
  }
  /// Where the block number `block` of those that some queries see starts.
  [[nodiscard]] std::int64_t start_of(Rows some, int block) const {
    const std::int64_t first = visible(some.begin).begin;
    const int in_ring = block - sink_blocks(some);
    return in_ring < 0 ? Ring::kSinks : first - slot_of(first, kBlock) + (in_ring * kBlock);
  }
  [[nodiscard]] int blocks_of(Rows some) const {
    const std::int64_t span = visible(some.end - 1).end - start_of(some, sink_blocks(some));
    return sink_blocks(some) + divide_up(static_cast<int>(span), kBlock);
  }

  HWY_NOINLINE HWY_FLATTEN void attend(int kv_head, Rows bunch, const Workspace& space) const {
    for (int query = 0; query < bunch.count(); ++query) clear(space.merged + (query * kPartial));
    const int blocks = blocks_of(bunch);
    for (int block = 0; block < blocks; ++block) {
      const std::int64_t start = start_of(bunch, block);
      if (block <= sink_blocks(bunch)) pack_queries(kv_head, bunch, start, space);
      for (int first = 0; first < bunch.count(); first += kMaxRows) {
        const Rows tile{bunch.begin + first, smaller(bunch.begin + first + kMaxRows, bunch.end)};
        if (slots_seen(tile, start).count() == 0) continue;
        attend_block(kv_head, tile, start, space.queries + (first * kQueryBytes), space, space.partials);
        for (int row = 0; row < tile.count(); ++row) {
          merge(space.merged + ((first + row) * kPartial), space.partials + (row * kPartial));
        }
      }
    }
    for (int query = bunch.begin; query < bunch.end; ++query) {
      finish(kv_head, query, space.merged + ((query - bunch.begin) * kPartial));
    }
  }

  /// A task merges the blocks of the heads that begin in it. It leaves the blocks of an earlier head in
  /// `left`, and the head that it cannot finish in that head's first block's place, to be merged in order
  /// afterwards.
  void run_by_blocks(const Pass& pass, float* left) const {
    const int blocks = blocks_of({0, 1});
    const int units = kLayout.heads * blocks;
    const int tasks = smaller(units, pass.thread_count());
    parallel_for(pass, tasks, [=, *this](int task, std::uint8_t* own) {
      const Workspace space(own);
      const Rows mine = share(units, task, tasks);
      for (int unit = mine.begin; unit < mine.end; ++unit) {
        const int block = unit % blocks;
        const bool merges = block > 0 && unit - block >= mine.begin;
        float* partials = merges ? space.merged : left + (unit * kUnit);
        const std::int64_t start = start_of({0, 1}, block);
        if (unit == mine.begin || block <= sink_blocks({0, 1})) {
          pack_queries(unit / blocks, {0, kGroup}, start, space);
        }
        for (int first = 0; first < kGroup; first += kMaxRows) {
          attend_block(unit / blocks, {first, smaller(first + kMaxRows, kGroup)}, start,
                       space.queries + (first * kQueryBytes), space, partials + (first * kPartial));
        }
        if (merges) merge_unit(left + ((unit - block) * kUnit), partials);
        if (merges && block == blocks - 1) {
          finish_unit(unit / blocks, left + (unit / blocks * blocks * kUnit));
        }
      }
    });
    for (int task = 1; task < tasks; ++task) {
      const Rows theirs = share(units, task, tasks);
      for (int unit = theirs.begin; unit < theirs.end && unit % blocks != 0; ++unit) {
        merge_unit(left + (unit / blocks * blocks * kUnit), left + (unit * kUnit));
        if (unit % blocks == blocks - 1) {
          finish_unit(unit / blocks, left + (unit / blocks * blocks * kUnit));
        }
      }
    }
  }

  static void merge_unit(float* merged, const float* partials) {
    for (int query = 0; query < kGroup; ++query) {
      merge(merged + (query * kPartial), partials + (query * kPartial));
    }
  }

  void finish_unit(int kv_head, const float* merged) const {
    for (int query = 0; query < kGroup; ++query) finish(kv_head, query, merged + (query * kPartial));
  }

  void pack_queries(int kv_head, Rows bunch, std::int64_t start, const Workspace& space) const {
    const float* queries = is_sinks(start) ? operands.sink_queries : operands.queries;
    std::uint8_t* words = space.queries;
    for (int query = bunch.begin; query < bunch.end; ++query, words += kQueryBytes) {
      const float* vector = queries + (rows_before(query) * operands.query_stride) +
                            (head_of(kv_head, query) * kLayout.key_width);
      write(words + kQueryScale, operands.scale * Ring::to_words(words, vector));
    }
  }

  /// Writes the softmax of each query of `tile` over the block at `start`.
  HWY_NOINLINE HWY_FLATTEN void attend_block(int kv_head, Rows tile, std::int64_t start,
                                             const std::uint8_t* packed, const Workspace& space,
                                             float* partials) const {
    constexpr int kKeyPanels = smaller(kBlock / kPanelOutputs, kStripPanels);
    constexpr int kKeyStrip = kKeyPanels * kPanelOutputs;
    const std::uint8_t* block = block_at(kv_head, start);
    const Rows seen = slots_seen(tile, start);
    const Rows covered{seen.begin / kSlotStep * kSlotStep, round_up(seen.end, kSlotStep)};
    // A single token reads the cache once, from memory. It fetches a strip ahead: the keys, their scales, the
    // values, and on into the head's next block.
    const std::ptrdiff_t ahead =
        rows.count() == 1 && seen.end > kKeyStrip ? kKeyPanels * kLayout.key_panel_bytes() : 0;

    for (int slot = seen.begin / kKeyStrip * kKeyStrip; slot < seen.end; slot += kKeyStrip) {
      const Operands keys{.rows = packed,
                          .row_bytes = kQueryBytes,
                          .panels = block + (slot / kPanelOutputs * kLayout.key_panel_bytes()),
                          .panel_bytes = kLayout.key_panel_bytes(),
                          .inputs = kLayout.key_lines() * kLayout.per_word(),
                          .sums = space.scores + slot,
                          .sums_stride = kBlock,
                          .outputs = covered.end - slot,
                          .lookahead = {.far = ahead, .once = once}};
      // One token has too few products to hide the reading of keys that are not there.
      constexpr int kFewRows = smaller(kGroup, kMaxRows);
      if (!kMicrocontroller && tile.count() <= kFewRows && keys.outputs <= 2 * kPanelOutputs) {
        multiply_panels<kLayout.key_format(), smaller(kKeyPanels, 2), kFewRows>(keys, tile.count());
      } else {
        multiply_panels<kLayout.key_format(), kKeyPanels, kMaxRows>(keys, tile.count());
      }
    }

    for (int row = 0; row < tile.count(); ++row) {
      partials[(row * kPartial) + kPeak] = finish_scores(
          kv_head, tile.begin + row, start, covered, read<float>(packed + (row * kQueryBytes) + kQueryScale),
          floats(block + kLayout.scales_offset()), space.scores + (row * kBlock));
    }
    for (int row = 0; row < tile.count(); ++row) {
      float* partial = partials + (row * kPartial);
      partial[kTotal] = weigh(covered, space.scores + (row * kBlock), partial[kPeak],
                              floats(block + kLayout.scales_offset()) + kBlock,
                              space.weights + (row * kBlock * sizeof(float)));
    }

    // Only values that were stored are read: the rest of the ring could hold anything.
    const int first_line = seen.begin / kLayout.per_word();
    Operands values{.rows = space.weights + (first_line * ValueProduct::kSteps * kWordBytes),
                    .row_bytes = kBlock * sizeof(float),
                    .panels = block + kLayout.values_offset() + (first_line * kLayout.value_line_bytes()),
                    .panel_bytes = kLineBytes,
                    .inputs = round_up(seen.end, kLayout.per_word()) - (first_line * kLayout.per_word()),
                    .sums = partials,
                    .sums_stride = kPartial,
                    .outputs = kLayout.value_width,
                    .line_bytes = kLayout.value_line_bytes(),
                    .lookahead = values_lookahead(ahead, seen)};
    for (int strip = 0; strip < kLayout.value_panels() / kStripPanels; ++strip) {
      multiply_panels<kLayout.value_format(), kStripPanels, kMaxRows>(values, tile.count());
      values.panels += kStripPanels * kLineBytes;
      values.sums += kStripOutputs;
    }
    if constexpr (constexpr int kLeft = kLayout.value_panels() % kStripPanels; kLeft != 0) {
      multiply_panels<kLayout.value_format(), kLeft, kMaxRows>(values, tile.count());
    }
  }

  [[nodiscard]] Lookahead values_lookahead(std::ptrdiff_t ahead, Rows seen) const {
    constexpr auto kScaleBytes =
        static_cast<std::ptrdiff_t>(kLayout.values_offset() - kLayout.scales_offset());
    constexpr auto kValueBytes = static_cast<std::ptrdiff_t>(kLayout.block_bytes() - kLayout.values_offset());
    constexpr auto kOtherHeads = static_cast<std::ptrdiff_t>(kLayout.block_offset(kLayout.heads - 1, 0));
    const std::ptrdiff_t near = larger<std::ptrdiff_t>(ahead - kScaleBytes, 0);
    return {near, seen.end == kBlock && ahead > 0 ? near + kOtherHeads : 0, kValueBytes - near, once};
  }

  /// To the sinks, no query seems to stand later than at the end of the context.
  [[nodiscard]] TENON_INLINE Pairs pairs_of(int kv_head, int query, std::int64_t start) const {
    const int row = row_of(query);
    const std::int64_t at = kShape.causal || tokens == nullptr ? position + row : tokens[row].position;
    if (!is_sinks(start)) return {row, head_of(kv_head, query), at, start};
    return {row, head_of(kv_head, query), smaller<std::int64_t>(at, kShape.window + kLayout.sinks - 1), 0};
  }

  /// Scales, transforms and masks one query's products in place. Returns the largest.
  TENON_INLINE float finish_scores(int kv_head, int query, std::int64_t start, Rows covered,
                                   float query_scale, const float* key_scales, float* scores) const {
    const Rows seen = slots_seen({query, query + 1}, start);
    const Pairs pairs = pairs_of(kv_head, query, start);
    Floats peak = kLowest;
    const auto finish_vector = [&](int slot, bool masked) {
      const Lanes i{slot};
      Floats score = load(scores, i) * query_scale;
      if constexpr (kLayout.narrow()) score = score * load(key_scales, i);
      score = expression(score, Pairs{pairs.row, pairs.head, pairs.query_position, pairs.first_key + slot});
      if (masked) {
        const auto index = hn::Iota(Tag<std::int32_t>(), slot);
        const auto inside = hn::And(hn::Ge(index, *Ints(seen.begin)), hn::Lt(index, *Ints(seen.end)));
        score = hn::IfThenElse(hn::RebindMask(Tag<float>(), inside), *score, *Floats(-kInfinity));
      }
      store(scores, i, score);
      peak = hn::Max(*peak, *score);  // A NaN shows through its own weight.
    };
    for (int slot = covered.begin; slot < covered.end; slot += kLanes) {
      if (slot >= seen.begin) {
        for (; slot + kLanes <= seen.end; slot += kLanes) finish_vector(slot, false);
      }
      if (slot < covered.end) finish_vector(slot, true);
    }
    return hn::ReduceMax(Tag<float>(), *peak);
  }

  /// Writes exp(score - peak) as input for the product with the values. Returns their sum.
  static TENON_INLINE float weigh(Rows covered, const float* scores, float peak, const float* value_scales,
                                  std::uint8_t* weights) {
    Floats total = 0;
    for (int slot = covered.begin; slot < covered.end; slot += kLanes) {
      const Floats weight = decay(load(scores, Lanes{slot}) - peak);
      // The scale of a slot that was never written could be anything.
      ValueProduct::put(
          weights, slot,
          kLayout.bits == 8 ? where(weight, weight * load(value_scales, Lanes{slot}), 0) : weight);
      total = total + weight;
    }
    return Sum::across(total);
  }

  /// exp of a number that is not positive. The fast form's error is far below that of a narrow value.
  static TENON_INLINE Floats decay(Floats x) { return kLayout.narrow() ? rough_decay(x) : exp(x); }

  static void clear(float* merged) {
    __builtin_memset(merged, 0, (kTotal + 1) * sizeof(float));
    merged[kPeak] = kLowest;
  }

  /// Whichever side has the lower peak is scaled down, without a branch, which could not be predicted. A
  /// partial without keys changes nothing.
  static TENON_INLINE void merge(float* merged, const float* partial) {
    const Floats rise = partial[kPeak] - merged[kPeak];
    const Floats factor = decay(-abs(rise));
    const auto rises = hn::Gt(*rise, *Floats(0));
    const Floats keep = hn::IfThenElse(rises, *factor, *Floats(1));
    const Floats take = hn::IfThenElse(rises, *Floats(1), *factor);
    for (int first = 0; first < kLayout.value_width; first += kLanes) {
      store(merged, Lanes{first},
            multiply_add(load(merged, Lanes{first}), keep, load(partial, Lanes{first}) * take));
    }
    merged[kTotal] = first_lane(multiply_add(merged[kTotal], keep, partial[kTotal] * take));
    merged[kPeak] = first_lane(hn::Max(*Floats(merged[kPeak]), *Floats(partial[kPeak])));
  }

  void finish(int kv_head, int query, const float* merged) const {
    float* to = operands.out +
                (((rows_before(query) * kShape.heads) + head_of(kv_head, query)) * kLayout.value_width);
    const float inverse = 1 / merged[kTotal];
    for_lanes<kLayout.value_width>([&](auto i) { store(to, i, load(merged, i) * inverse); });
  }
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
