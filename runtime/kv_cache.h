// The ring of keys and values. Its layout is `layout::Cache`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/pass.h"
#include "runtime/products.h"
#include "runtime/simd.h"
#include "runtime/vector_math.h"

namespace tenon::rt::inline HWY_NAMESPACE {

template <Cache kCache>
struct KvCache {
  static constexpr Cache kLayout = kCache;
  /// Stands for the start of the block of sinks.
  static constexpr std::int64_t kSinks = -kLayout.block_slots;

  std::uint8_t* bytes;

  /// The block that holds `position`.
  [[nodiscard]] std::uint8_t* block(int head, std::int64_t position) const {
    const bool sinks = kLayout.sinks > 0 && position == kSinks;
    return bytes + kLayout.block_offset(head, sinks
                                                  ? kLayout.blocks
                                                  : slot_of(position, kLayout.slots()) / kLayout.block_slots);
  }

  /// Writes a query, or a key of more than 8 bits, as words. Returns the scale that restores it.
  static float to_words(std::uint8_t* words, const float* vector) {
    constexpr int kWidth = kLayout.key_width;
    if constexpr (kLayout.narrow()) {
      const float length =
          sqrt(reduce_lanes<Sum, kWidth>([&](auto i) { return load(vector, i) * load(vector, i); }) + 1e-36F);
      auto* elements = reinterpret_cast<std::int16_t*>(words);
      round_to<kWidth>(elements, vector, kLength / length);
      for (int index = kWidth; index % kLayout.per_word() != 0; ++index) elements[index] = 0;
      return length * (1 / kLength);
    } else {
      __builtin_memcpy(words, vector, kWidth * sizeof(float));
      return 1;
    }
  }

  /// Stores one token's keys [heads, key width] and values [heads, value width]. Threads may store different
  /// tokens at once. `newest` says that no later token has been stored or is being stored.
  void store(std::int64_t position, const float* keys, const float* values, bool newest) const {
    store_in(block(0, position), slot_of(position, kLayout.block_slots), keys, values, newest);
    if (position < kLayout.sinks) {
      store_in(block(0, kSinks), static_cast<int>(position), keys, values,
               newest || position + 1 == kLayout.sinks);
    }
  }

 private:
  /// By Cauchy and Schwarz, the product of a key and a vector of this length fits 31 bits. A narrow key is as
  /// long, and a key of bytes is read as the high halves of 16 bits.
  static constexpr float kLength = [] {
    int root = 2;
    while (kLayout.bits == 8 && root * root < kLayout.key_width) ++root;
    return 64'000.0F / static_cast<float>(root);
  }();

  template <int kWidth, class Integer>
  static TENON_INLINE void round_to(Integer* integers, const float* vector, float factor) {
    for_lanes<kWidth>([&]<int kCount>(Lanes<kCount> i) {
      const auto rounded = hn::DemoteTo(NarrowTag<Integer>(), hn::NearestInt(*(load(vector, i) * factor)));
      hn::StoreN(rounded, NarrowTag<Integer>(), integers + i.first, kCount);
    });
  }

  /// Returns the scale, which is finite only if the whole vector is.
  template <int kWidth>
  static TENON_INLINE float to_bytes(std::int8_t* integers, const float* vector) {
    const float peak = reduce_lanes<Max, kWidth>([&](auto i) { return abs(load(vector, i)); }) + 1e-30F;
    round_to<kWidth>(integers, vector, 127 / peak);
    return peak / 127;
  }

  static HWY_NOINLINE HWY_FLATTEN void store_in(std::uint8_t* block, int slot, const float* keys,
                                                const float* values, bool newest) {
    for (int head = 0; head < kLayout.heads; ++head, block += kLayout.block_offset(1, 0)) {
      store_key(block, slot, keys + (head * kLayout.key_width));
      store_value(block, slot, values + (head * kLayout.value_width), newest);
    }
  }

  static void store_key(std::uint8_t* block, int slot, const float* key) {
    alignas(kLineBytes) std::uint8_t words[kLayout.key_lines() * kWordBytes];
    float* scale = floats(block + kLayout.scales_offset()) + slot;
    if constexpr (kLayout.bits == 8) {
      std::int8_t integers[sizeof(words)] = {};
      *scale = to_bytes<kLayout.key_width>(integers, key) / 256;
      // The product takes a word's even bytes first.
      for (std::size_t index = 0; index < sizeof(words); ++index) {
        words[(index / 4 * 4) + (index % 2 * 2) + (index / 2 % 2)] =
            static_cast<std::uint8_t>(integers[index]);
      }
    } else if constexpr (kLayout.narrow()) {
      *scale = to_words(words, key);
    } else {
      to_words(words, key);
    }
    std::uint8_t* column = block + kLayout.key_offset(slot);
    for (int line = 0; line < kLayout.key_lines(); ++line) {
      write(column + (line * kLineBytes), read<std::uint32_t>(words + (line * kWordBytes)));
    }
  }

  static void store_value(std::uint8_t* block, int slot, const float* value, bool newest) {
    constexpr int kWidth = kLayout.value_width;
    std::uint8_t* first = block + kLayout.value_offset(slot);
    const auto spread = [&](const auto* elements) {
      for (int index = 0; index < kWidth; ++index) write(first + (index * kWordBytes), elements[index]);
    };
    if constexpr (kLayout.bits == 8) {
      std::int8_t integers[kWidth];
      floats(block + kLayout.scales_offset())[kLayout.block_slots + slot] = to_bytes<kWidth>(integers, value);
      spread(integers);
    } else if constexpr (kLayout.narrow()) {
      // Two neighbouring tokens share each word. The one that is yet to come gets no weight, but must be
      // finite.
      if (newest && slot % 2 == 0) __builtin_memset(first, 0, kLayout.value_line_bytes());
      hwy::bfloat16_t halves[round_up(kWidth, kLanes)];
      for_lanes<kWidth>([&](auto i) {
        hn::StoreU(to_bf16(load(value, i)), NarrowTag<hwy::bfloat16_t>(), halves + i.first);
      });
      spread(halves);
    } else {
      __builtin_memcpy(first, value, kWidth * sizeof(float));
    }
  }
};

/// A cache that each sequence has in its own state.
template <Cache kCache>
struct KvCaches {
  std::size_t offset;

  void store(const Token& token, const float* keys, const float* values) const {
    KvCache<kCache>{bytes_at(token.state) + offset}.store(token.position, keys, values, token.newest);
  }
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
