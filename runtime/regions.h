// Walks the bytes that a range of tokens has in a state. Forking, saving and restoring all copy along it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/pass.h"
#include "runtime/state_layout.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// `count` pieces of `bytes` bytes each, `stride` apart.
struct Strand {
  std::size_t offset;
  int count;
  int stride;
  int bytes;
  bool opens_line = false;  ///< The next token's pieces lie between these, and must be finite.

  [[nodiscard]] std::size_t packed_bytes() const { return static_cast<std::size_t>(count) * bytes; }

  void copy(std::uint8_t* to, int to_stride, const std::uint8_t* from, int from_stride) const {
    if (opens_line && to_stride == stride) __builtin_memset(to, 0, static_cast<std::size_t>(count) * stride);
    for (int left = count; left > 0; --left, to += to_stride, from += from_stride) {
      switch (bytes) {  // A constant size saves a call for each piece.
        case 1: *to = *from; break;
        case 2: __builtin_memcpy(to, from, 2); break;
        case 4: __builtin_memcpy(to, from, 4); break;
        default: __builtin_memcpy(to, from, bytes);
      }
    }
  }
};

/// The tokens of a region that later steps can read, after any rewind that is allowed.
inline Positions live_tokens(const Region& region, const Progress& progress) {
  if (region.encoded) return {0, region.axis < 0 ? progress.encoded : progress.lengths[region.axis]};
  if (region.limit != 0) return {0, smaller<std::int64_t>(progress.position, region.limit)};
  const std::int64_t first = region.window == 0 ? 0 : progress.earliest - region.window + 1;
  return {larger<std::int64_t>(first, 0), progress.position};
}

/// The first token of a region that a branch holds itself.
inline std::int64_t first_own_token(const Region& region, const StateHeader& header) {
  if (header.trunk == nullptr) return 0;
  if (region.encoded) return INT32_MAX;
  return region.cache.heads == 0 ? 0 : header.shared - slot_of(header.shared, region.cache.block_slots);
}

/// Bytes of one token in all passes, as `for_strands` packs them.
inline std::size_t packed_token_bytes(const Region& region) {
  const Cache& cache = region.cache;
  const int head_bytes =
      ((cache.key_lines() + cache.scales()) * kWordBytes) + (cache.value_width * cache.element_bytes());
  return static_cast<std::size_t>(region.passes) * (region.row_bytes + (cache.heads * head_bytes));
}

/// Calls `body(strand, position)` pass by pass, head by head and token by token.
template <class Body>
void for_strands(const Region& region, Positions tokens, const Body& body) {
  const Cache& cache = region.cache;
  const int slots = cache.heads == 0 ? region.row_slots : cache.slots();
  for (int unit = 0; unit < region.passes * larger(cache.heads, 1); ++unit) {
    const std::size_t start = region.offset + (unit / larger(cache.heads, 1) * region.stride);
    for (std::int64_t position = tokens.begin; position < tokens.end; ++position) {
      const int slot = slot_of(position, slots);
      if (cache.heads == 0) {
        body(Strand{start + (static_cast<std::size_t>(slot) * region.row_bytes), 1, 0, region.row_bytes},
             position);
        continue;
      }
      const std::size_t block = start + cache.block_offset(unit % cache.heads, slot / cache.block_slots);
      const int within = slot % cache.block_slots;
      body(Strand{block + cache.key_offset(within), cache.key_lines(), kLineBytes, kWordBytes}, position);
      body(Strand{block + cache.scales_offset() + (within * sizeof(float)), cache.scales(),
                  cache.block_slots * kWordBytes, kWordBytes},
           position);
      body(Strand{block + cache.value_offset(within), cache.value_width, kWordBytes, cache.element_bytes(),
                  cache.bits == 16 && (within % 2 == 0)},
           position);
    }
  }
}

/// `tokens`, with the one before them if the first shares its words of values with that.
inline Positions in_whole_words(const Region& region, Positions tokens) {
  const bool paired = region.cache.bits == 16 && tokens.begin < tokens.end;
  return {paired ? tokens.begin & ~std::int64_t{1} : tokens.begin, tokens.end};
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
