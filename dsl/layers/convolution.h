// Convolutions over tokens, under the names and layout of PyTorch's Conv1d.
#pragma once

#include "dsl/elementwise.h"
#include "dsl/reduce.h"
#include "dsl/reshape.h"
#include "dsl/scope.h"
#include "dsl/sequence.h"

namespace tenon {

template <FeatureAxis In, FeatureAxis Out, int kTaps>
struct Conv {
  Tensor<Out, In, taps<kTaps>> weight;
  Tensor<Out> bias;
  constexpr explicit Conv(Scope p)
      : weight(parameter<Out, In, taps<kTaps>>(p / "weight")), bias(parameter<Out>(p / "bias")) {}
};

/// [T, In] -> [T', Out], with T' as `unfold` gives it. `kBefore = kTaps - 1, kAfter = 0` makes it causal.
template <int kStride, int kBefore, int kAfter = kBefore, TokenAxis T, FeatureAxis In, FeatureAxis Out,
          int kTaps>
  requires detail::Unfoldable<T, kTaps, kStride, kBefore, kAfter>
constexpr auto conv1d(Tensor<T, In> x, Conv<In, Out, kTaps> w, int line = __builtin_LINE()) {
  using Patch = part<kTaps * In::extent>;
  const auto patches = unfold<taps<kTaps>, kStride, kBefore, kAfter>(x, line);
  return contract(merge<Patch>(patches), merge<Patch>(transpose(w.weight))) + w.bias;
}

template <int kStride, int kBefore, int kAfter = kBefore, Sound Input, class Weight>
TENON_RULE("the input must be [tokens, the convolution's input axis] and, with padding, as long as the taps; the stride must be positive")
constexpr auto conv1d(Input, Weight) {
  return Mistake{};
}

template <int kStride, int kBefore, int kAfter = kBefore, Mistaken X, class Weight>
constexpr Mistake conv1d(X /*absorbed*/, Weight /*w*/) {
  return {};
}

}  // namespace tenon
