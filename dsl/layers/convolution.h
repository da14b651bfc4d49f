// Convolutions over tokens, under the names and layout of PyTorch's Conv1d.
#pragma once

#include "dsl/elementwise.h"
#include "dsl/layers/linear.h"
#include "dsl/reduce.h"
#include "dsl/reshape.h"
#include "dsl/scope.h"
#include "dsl/sequence.h"

namespace tenon {

/// As in PyTorch, it has a bias unless the option is `without_bias`.
template <FeatureAxis In, FeatureAxis Out, int kTaps, Stored kBias = with_bias>
  requires(kBias != transposed)
struct Conv {
  Tensor<Out, In, taps<kTaps>> weight;
  Tensor<Out> bias;

  constexpr explicit Conv(Scope p) : weight(parameter<Out, In, taps<kTaps>>(p / "weight")) {
    if constexpr (kBias == with_bias) bias = parameter<Out>(p / "bias");
  }

  TENON_MEMBER_RULE("`without_bias` is part of the type: Conv<In, Out, taps, without_bias>(p)")
  constexpr Conv(Scope p, Stored /*bias*/)
      : Conv(p) {}

  template <class X>
  [[nodiscard]] constexpr X biased(X x) const {
    return kBias == with_bias ? x + bias : x;
  }
};

/// One group for each channel.
template <FeatureAxis D, int kTaps, Stored kBias = with_bias>
struct DepthwiseConv {
  Conv<part<1>, D, kTaps, kBias> channels;
  constexpr explicit DepthwiseConv(Scope p) : channels(p) {}
};

/// [T, In] -> [T', Out], with T' as `unfold` gives it. It is causal if all its padding is before.
template <int kStride, int kBefore, int kAfter = kBefore, int kDilation = 1, TokenAxis T, FeatureAxis In,
          FeatureAxis Out, int kTaps, Stored kBias>
  requires detail::Unfoldable<T, kTaps, kStride, kBefore, kAfter, kDilation>
constexpr auto conv1d(Tensor<T, In> x, Conv<In, Out, kTaps, kBias> w, int line = __builtin_LINE()) {
  using Patch = part<kTaps * In::extent>;
  const auto patches = unfold<taps<kTaps>, kStride, kBefore, kAfter, kDilation>(x, line);
  return w.biased(contract(merge<Patch>(patches), merge<Patch>(transpose(w.weight))));
}

/// [T, D] -> [T', D].
template <int kStride, int kBefore, int kAfter = kBefore, int kDilation = 1, TokenAxis T, FeatureAxis D,
          int kTaps, Stored kBias>
  requires detail::Unfoldable<T, kTaps, kStride, kBefore, kAfter, kDilation>
constexpr auto conv1d(Tensor<T, D> x, DepthwiseConv<D, kTaps, kBias> w, int line = __builtin_LINE()) {
  const auto patches = unfold<taps<kTaps>, kStride, kBefore, kAfter, kDilation>(x, line);
  return w.channels.biased(sum<taps<kTaps>>(patches * transpose(merge<taps<kTaps>>(w.channels.weight))));
}

template <int kStride, int kBefore, int kAfter = kBefore, int kDilation = 1, Sound Input, class Weight>
TENON_RULE("the input must be [tokens, the convolution's input axis] and, with padding, as long as the taps; stride and dilation must be positive")
constexpr auto conv1d(Input, Weight) {
  return Mistake{};
}

template <int kStride, int kBefore, int kAfter = kBefore, int kDilation = 1, Mistaken X, class Weight>
constexpr Mistake conv1d(X /*absorbed*/, Weight /*w*/) {
  return {};
}

}  // namespace tenon
