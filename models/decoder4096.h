// A decoder of width 4096. Unlike Llama it has LayerNorm, SiLU on the up branch, and a bias on logits.
#pragma once

#include "dsl/tenon.h"

namespace tenon::models {

enum class PositionScheme : std::uint8_t { rope, alibi };

template <int kLayers, PositionScheme kPositions>
struct Decoder4096 {
  using D = model<4096>;
  using F = ff<11'008>;
  using V = vocab<32'000>;
  using Inner = inner<4096>;
  using Heads = heads<32>;
  using T = seq<4096>;
  using X = Tensor<T, D>;

  struct Attention {
    TENON_PARAMS(Attention, (Linear<D, Inner>, q_proj), (Linear<D, Inner>, k_proj),
                 (Linear<D, Inner>, v_proj), (Linear<Inner, D>, o_proj));
  };
  struct Mlp {
    TENON_PARAMS(Mlp, (Linear<D, F>, gate_proj), (Linear<D, F>, up_proj), (Linear<F, D>, down_proj));
  };
  struct Layer {
    TENON_PARAMS(Layer, (GainAndBias<D>, input_layernorm), (Attention, self_attn),
                 (GainAndBias<D>, post_attention_layernorm), (Mlp, mlp));
  };

  static constexpr X attend(X x, Attention w) {
    const auto q = split<Heads>(linear(x, w.q_proj));
    const auto k = split<Heads>(linear(x, w.k_proj));
    const auto v = split<Heads>(linear(x, w.v_proj));
    const auto context = kPositions == PositionScheme::rope
                             ? attention(rope(q, 10'000), rope(k, 10'000), v, window<4096>)
                             : attention(q, k, v, window<4096>, alibi);
    return linear(merge<Inner>(context), w.o_proj);
  }

  static constexpr X mlp(X x, Mlp w) {
    return linear(silu(linear(x, w.up_proj)) * linear(x, w.gate_proj), w.down_proj);
  }

  static constexpr X block(X x, Layer w) {
    x = x + attend(layer_norm(x, w.input_layernorm), w.self_attn);
    return tap("hidden", x + mlp(layer_norm(x, w.post_attention_layernorm), w.mlp));
  }

  static constexpr auto declare(Scope p) {
    X x = Embedding<V, D>(p / "model.embed_tokens")(tokens<T>(p));
    x = layers<kLayers>(p / "model.layers", x, block);
    return linear(layer_norm(x, GainAndBias<D>(p / "model.norm")), Linear<D, V, with_bias>(p / "lm_head"));
  }

  static constexpr auto graph() { return decoder_of<declare>({.precision = Precision::int4, .eos = {2}}); }
};

}  // namespace tenon::models
