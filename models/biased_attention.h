// Attention with four separate projections and their biases, as BART, Marian, Whisper and BERT have it.
#pragma once

#include "dsl/tenon.h"

namespace tenon::models {

/// The extents of an encoder's or a decoder's layers.
struct Stack {
  int layers;
  int heads;
  int mlp_width;
};

template <FeatureAxis D, FeatureAxis Heads, Stored kKeys = with_bias>
struct BiasedAttention {
  using Inner = inner<D::extent>;
  TENON_PARAMS(BiasedAttention, (Linear<D, Inner, with_bias>, q_proj), (Linear<D, Inner, kKeys>, k_proj),
               (Linear<D, Inner, with_bias>, v_proj), (Linear<Inner, D, with_bias>, out_proj));

  /// [Tq, D], [Tk, D] -> [Tq, D]. For self-attention, `x` is its own `memory`.
  template <TokenAxis Tq, TokenAxis Tk>
  constexpr Tensor<Tq, D> operator()(Tensor<Tq, D> x, Tensor<Tk, D> memory, auto mask) const {
    const auto q = split<Heads>(linear(x, q_proj));
    const auto k = split<Heads>(linear(memory, k_proj));
    const auto v = split<Heads>(linear(memory, v_proj));
    return linear(merge<Inner>(attention(q, k, v, mask)), out_proj);
  }
};

}  // namespace tenon::models
