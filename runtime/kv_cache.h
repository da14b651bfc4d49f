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
  static constexpr Format kKeyFormat = kLayout.narrow ? Format::kInt16 : Format::kF32;
  static constexpr Format kValueFormat = kLayout.narrow ? Format::kBf16 : Format::kF32;

  std::uint8_t* bytes;

  /// The block that holds `position`.
  [[nodiscard]] std::uint8_t* block(int head, std::int64_t position) const {
    return bytes + kLayout.block_offset(head, slot_of<kLayout.slots()>(position) / kLayout.block_slots);
  }

  /// Writes a key or a query as words for the key format, and returns the scale that restores it.
  static float to_words(std::uint8_t* words, const float* vector) {
    constexpr int kWidth = kLayout.key_width;
    if constexpr (kLayout.narrow) {
      // By Cauchy and Schwarz, the product of two vectors of this length fits 31 bits.
      constexpr float kLength = 32'000;
      const float length =
          sqrt(reduce_lanes<Sum, kWidth>([&](auto i) { return load(vector, i) * load(vector, i); }) + 1e-36F);
      const float inverse = kLength / length;
      auto* elements = reinterpret_cast<std::int16_t*>(words);
      for_lanes<kWidth>([&]<int kCount>(Lanes<kCount> i) {
        const auto rounded =
            hn::DemoteTo(NarrowTag<std::int16_t>(), hn::NearestInt(*(load(vector, i) * inverse)));
        hn::StoreN(rounded, NarrowTag<std::int16_t>(), elements + i.first, kCount);
      });
      if constexpr (kWidth % 2 != 0) elements[kWidth] = 0;
      return length * (1 / kLength);
    } else {
      __builtin_memcpy(words, vector, kWidth * sizeof(float));
      return 1;
    }
  }

  /// Stores one token's keys [heads, key width] and values [heads, value width]. Threads may store different
  /// tokens at once. `newest` says that no later token has been stored or is being stored.
  HWY_NOINLINE HWY_FLATTEN void store(std::int64_t position, const float* keys, const float* values,
                                      bool newest) const {
    const int slot = slot_of<kLayout.block_slots>(position);
    std::uint8_t* to = block(0, position);
    for (int head = 0; head < kLayout.heads; ++head, to += kLayout.block_offset(1, 0)) {
      store_key(to, slot, keys + (head * kLayout.key_width));
      store_value(to, slot, values + (head * kLayout.value_width), newest);
    }
  }

 private:
  static void store_key(std::uint8_t* block, int slot, const float* key) {
    alignas(kLineBytes) std::uint8_t words[kLayout.key_lines() * kWordBytes];
    const float scale = to_words(words, key);
    std::uint8_t* column =
        block + (slot / kPanelOutputs * kLayout.key_panel_bytes()) + (slot % kPanelOutputs * kWordBytes);
    for (int line = 0; line < kLayout.key_lines(); ++line) {
      write(column + (line * kLineBytes), read<std::uint32_t>(words + (line * kWordBytes)));
    }
    if constexpr (kLayout.narrow) floats(block + kLayout.scales_offset())[slot] = scale;
  }

  static void store_value(std::uint8_t* block, int slot, const float* value, bool newest) {
    constexpr int kWidth = kLayout.value_width;
    std::uint8_t* line =
        block + kLayout.values_offset() + (slot / kLayout.per_word() * kLayout.value_line_bytes());
    if constexpr (kLayout.narrow) {
      // Two neighbouring tokens share each word. The one that is yet to come gets no weight, but must be
      // finite.
      if (newest && slot % 2 == 0) __builtin_memset(line, 0, kLayout.value_line_bytes());
      hwy::bfloat16_t halves[round_up(kWidth, kLanes)];
      for_lanes<kWidth>([&](auto i) {
        hn::StoreU(to_bf16(load(value, i)), NarrowTag<hwy::bfloat16_t>(), halves + i.first);
      });
      for (int index = 0; index < kWidth; ++index) {
        write(line + (index * kWordBytes) + (slot % 2 * sizeof(halves[0])), halves[index]);
      }
    } else {
      __builtin_memcpy(line, value, kWidth * sizeof(float));
    }
  }
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
