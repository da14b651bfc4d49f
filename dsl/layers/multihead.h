// PyTorch's stock attention, so that a model trained with it loads as it was saved.
#pragma once

#include "dsl/attention.h"
#include "dsl/layers/linear.h"

namespace tenon {

/// The parameters of `torch.nn.MultiheadAttention`.
template <FeatureAxis D, FeatureAxis Heads>
struct MultiheadAttention {
  using Inner = inner<D::extent>;
  Linear<D, qkv<3 * D::extent>, with_bias> in_proj;
  Linear<Inner, D, with_bias> out_proj;

  constexpr explicit MultiheadAttention(Scope p)
      : in_proj(p / "in_proj_weight", p / "in_proj_bias"), out_proj(p / "out_proj") {}
};

/// [Tq, D], [Tk, D] -> [Tq, D]. For self-attention, `x` is its own `memory`.
template <TokenAxis Tq, TokenAxis Tk, FeatureAxis D, FeatureAxis Heads, class Masking>
  requires(D::extent % Heads::extent == 0 && detail::ValidMask<Masking> &&
           (!Masking::is_causal || std::is_same_v<Tq, Tk>))
constexpr Tensor<Tq, D> multihead_attention(Tensor<Tq, D> x, Tensor<Tk, D> memory,
                                            MultiheadAttention<D, Heads> w, Masking mask,
                                            int line = __builtin_LINE()) {
  using Inner = inner<D::extent>;
  const auto queries = split<Heads>(named("queries", linear(x, w.in_proj.template outputs<Inner, 0>())));
  const auto keys =
      split<Heads>(named("keys", linear(memory, w.in_proj.template outputs<Inner, D::extent>())));
  const auto values =
      split<Heads>(named("values", linear(memory, w.in_proj.template outputs<Inner, 2 * D::extent>())));
  const ScoreScale scale = detail::kDefaultScale<D::extent / Heads::extent>;
  return linear(merge<Inner>(attention(queries, keys, values, mask, plain_scores, scale, line)), w.out_proj);
}

template <Sound Input, Sound Memory, class Weights, class Masking>
TENON_RULE("input and memory must be [tokens, the weights' width], the heads must divide it, and cross-attention takes `full`")
constexpr auto multihead_attention(Input, Memory, Weights, Masking) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(multihead_attention)

}  // namespace tenon
