// Reading other rows than one's own: neighbours, from a whole sequence or a ring, and what was encoded.
#pragma once

#include <cstdint>

#include "runtime/pass.h"

namespace tenon::rt::inline HWY_NAMESPACE {

template <int kWidth>
TENON_INLINE void copy_row(float* to, const float* from) {
  __builtin_memcpy(__builtin_assume_aligned(to, sizeof(float)), __builtin_assume_aligned(from, sizeof(float)),
                   kWidth * sizeof(float));
}

/// A step's input, by the rows of a pass.
template <class Element, int kWidth = 0>
struct Fed {
  const Element* elements;
  const Token* tokens;

  /// An id, or a pointer to `kWidth` floats.
  TENON_INLINE auto operator[](int row) const {
    if constexpr (kWidth == 0) {
      return elements[tokens[row].source];
    } else {
      return elements + (static_cast<std::ptrdiff_t>(tokens[row].source) * kWidth);
    }
  }
};

/// A row that encoding left in each sequence's state.
struct EncodedRow {
  std::size_t offset;
  [[nodiscard]] const float* of(const Token& token) const { return floats(encoded_bytes(token) + offset); }
};

/// The last `kSlots` rows of each sequence. Position p lies in slot p % kSlots.
template <int kWidth, int kSlots>
struct History {
  struct Ring {
    float* values;
    float* operator[](std::int64_t position) const { return values + (slot_of(position, kSlots) * kWidth); }
  };

  std::size_t offset;

  [[nodiscard]] Ring of(const Token& token) const { return {floats(bytes_at(token.state) + offset)}; }

  void store(const Token& token, const float* row) const { copy_row<kWidth>(of(token)[token.position], row); }

  /// Straight-line attention reads every slot, and gives the empty ones no weight: they must be finite.
  void clear_at_start(const Token& token) const {
    if (token.position == 0) __builtin_memset(of(token).values, 0, sizeof(float) * kWidth * kSlots);
  }
};

/// Copies kTaps rows of `sequence` side by side, from `first` on, with zeros for those outside [0, length).
template <int kTaps, int kWidth, int kDilation = 1, class Sequence, class Index>
void unfold(float* to, const Sequence& sequence, Index first, Index length) {
  for (Index row = first; row < first + (kTaps * kDilation); row += kDilation, to += kWidth) {
    if (row >= 0 && row < length) {
      copy_row<kWidth>(to, sequence[row]);
    } else {
      __builtin_memset(to, 0, kWidth * sizeof(float));
    }
  }
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
