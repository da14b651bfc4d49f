// Pooling over tokens, as PyTorch's MaxPool1d and AvgPool1d.
#pragma once

#include <limits>

#include "dsl/elementwise.h"
#include "dsl/reduce.h"
#include "dsl/sequence.h"

namespace tenon {

/// [T, D] -> [T', D], with T' as `unfold` gives it. Padding never wins.
template <int kTaps, int kStride = kTaps, int kBefore = 0, int kAfter = kBefore, TokenAxis T, FeatureAxis D>
  requires detail::Unfoldable<T, kTaps, kStride, kBefore, kAfter>
constexpr auto max_pool1d(Tensor<T, D> x, int line = __builtin_LINE()) {
  const auto windows = [&](auto rows) { return unfold<taps<kTaps>, kStride, kBefore, kAfter>(rows, line); };
  if constexpr (kBefore + kAfter == 0) {
    return maximum<taps<kTaps>>(windows(x));
  } else {
    const auto is_inside = windows(broadcast<T>(scalar(x, 1)));
    return maximum<taps<kTaps>>(where(is_inside, windows(x), std::numeric_limits<float>::lowest()));
  }
}

/// [T, D] -> [T', D]. Padding counts as zeros.
template <int kTaps, int kStride = kTaps, int kBefore = 0, int kAfter = kBefore, TokenAxis T, FeatureAxis D>
  requires detail::Unfoldable<T, kTaps, kStride, kBefore, kAfter>
constexpr auto avg_pool1d(Tensor<T, D> x, int line = __builtin_LINE()) {
  return mean<taps<kTaps>>(unfold<taps<kTaps>, kStride, kBefore, kAfter>(x, line));
}

template <int kTaps, int kStride = kTaps, int kBefore = 0, int kAfter = kBefore, Sound Input>
TENON_RULE("the input must be [tokens, channels] and, with padding, as long as the taps; the stride must be positive")
constexpr auto max_pool1d(Input) {
  return Mistake{};
}

template <int kTaps, int kStride = kTaps, int kBefore = 0, int kAfter = kBefore, Sound Input>
TENON_RULE("the input must be [tokens, channels] and, with padding, as long as the taps; the stride must be positive")
constexpr auto avg_pool1d(Input) {
  return Mistake{};
}

template <int..., Mistaken X>
constexpr Mistake max_pool1d(X /*absorbed*/) {
  return {};
}

template <int..., Mistaken X>
constexpr Mistake avg_pool1d(X /*absorbed*/) {
  return {};
}

}  // namespace tenon
