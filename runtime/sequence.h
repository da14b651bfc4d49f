// Reading neighbouring tokens, from a whole sequence or from a ring of recent rows.
#pragma once

#include <cstdint>

#include "runtime/pass.h"

namespace tenon::rt::inline HWY_NAMESPACE {

template <int kWidth>
TENON_INLINE void copy_row(float* to, const float* from) {
  __builtin_memcpy(to, from, kWidth * sizeof(float));
}

/// The last `kSlots` rows of a stream. Position p lies in slot p % kSlots.
template <int kWidth, int kSlots>
struct History {
  float* values;

  float* operator[](std::int64_t position) const { return values + (slot_of<kSlots>(position) * kWidth); }

  /// Straight-line attention reads every slot, and gives the empty ones no weight: they must be finite.
  void clear_at_start(const Pass& pass) const {
    if (pass.position == 0) __builtin_memset(values, 0, sizeof(float) * kWidth * kSlots);
  }
};

/// Copies the rows [first, first + kTaps) of `sequence` side by side, with zeros for those outside [0,
/// length).
template <int kTaps, int kWidth, class Sequence, class Index>
void unfold(float* to, const Sequence& sequence, Index first, Index length) {
  for (Index row = first; row < first + kTaps; ++row, to += kWidth) {
    if (row >= 0 && row < length) {
      copy_row<kWidth>(to, sequence[row]);
    } else {
      __builtin_memset(to, 0, kWidth * sizeof(float));
    }
  }
}

/// How many windows fit a sequence whose padding is `spare` rows longer than one window.
constexpr std::int32_t unfolded_length(std::int32_t length, std::int32_t spare, std::int32_t stride) {
  return length <= 0 || length > INT32_MAX / 2 || length + spare < 0 ? 0 : ((length + spare) / stride) + 1;
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
