// Attention as generated code calls it: over one whole sequence, or over the rows of several in a step.
#pragma once

#include <cstdint>

#include "runtime/attention.h"
#include "runtime/kv_cache.h"
#include "runtime/pass.h"

namespace tenon::rt::inline HWY_NAMESPACE {

// A cache of up to this many tokens usually stays in the processor's caches from step to step.
inline constexpr int kCachedPositions = 512;

/// `expression(scores, pairs)` gives new scores.
template <AttentionShape kShape, Cache kLayout, class Expression = PlainScores>
void attention(const Pass& pass, Rows rows, KvCache<kLayout> cache, const AttentionOperands& operands,
               const Expression& expression = {}) {
  Attention<kShape, kLayout, Expression>{
      .operands = operands,
      .expression = expression,
      .rows = rows,
      .cache = cache,
      .key_count = kShape.causal ? 0 : pass.header().lengths[operands.key_axis]}
      .run(pass);
}

/// The same for a step. Neighbouring rows that read the same keys make a run, which reads them once.
template <AttentionShape kShape, Cache kLayout, class Expression = PlainScores>
void attention(const Pass& pass, Rows rows, KvCaches<kLayout> caches, const AttentionOperands& operands,
               const Expression& expression = {}) {
  const Token* tokens = pass.tokens;
  const auto holder = [=](int row) {
    return kShape.causal ? bytes_at(tokens[row].state) : encoded_bytes(tokens[row]);
  };
  const auto run_from = [&](int first) {
    Rows run{first, first + 1};
    while (run.end < rows.end && holder(run.end) == holder(first)) ++run.end;
    const StateHeader& header = *tokens[first].state;
    return Attention<kShape, kLayout, Expression>{
        .operands = operands,
        .expression = expression,
        .rows = run,
        .cache = {holder(first) + caches.offset},
        .key_count = kShape.causal ? 0 : header.lengths[operands.key_axis],
        .tokens = tokens,
        .position = tokens[first].position - first,
        .trunk = {encoded_bytes(tokens[first]) + caches.offset},
        .shared = kShape.causal ? header.shared : 0,
        .once = kShape.causal && pass.outgrows_caches() && header.trunk == nullptr &&
                tokens[first].position > kCachedPositions};
  };

  // A long run has work for all threads by itself. Short ones share one loop.
  int short_rows = 0;
  for (int row = rows.begin; row < rows.end;) {
    const auto work = run_from(row);
    if (!kMicrocontroller && work.is_one_bunch() && work.rows.count() < rows.count()) {
      short_rows += work.rows.count();
    } else {
      work.run(pass);
    }
    row = work.rows.end;
  }
  const int units = kLayout.heads * rows.count();
  const int tasks = smaller(kLayout.heads * short_rows, pass.thread_count());
  parallel_for(pass, tasks, [&](int task, std::uint8_t* own) {
    const Rows mine = share(units, task, tasks);
    for (int unit = mine.begin; unit < mine.end; ++unit) {
      // Branches read the same keys, so they go head by head. Other rows stay with the thread that has them.
      const bool by_heads = kShape.causal && tokens[rows.begin].state->trunk != nullptr;
      const int row = rows.begin + (by_heads ? unit % rows.count() : unit / kLayout.heads);
      const int head = by_heads ? unit / rows.count() : unit % kLayout.heads;
      if (row > rows.begin && holder(row - 1) == holder(row)) continue;
      const auto work = run_from(row);
      if (!work.is_one_bunch()) continue;
      if (!by_heads && head == 0) work.prefetch_start(0);
      if (!by_heads && head + 1 < kLayout.heads) work.prefetch_start(head + 1);
      work.run_head(head, own);
    }
  });
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
