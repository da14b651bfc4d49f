// Llama, and Mistral, Qwen2 and Qwen3, which differ from it in a few constants.
// All use the tensor names of transformers' LlamaForCausalLM.
#pragma once

#include <string_view>
#include <utility>

#include "models/rope_scaling.h"

namespace tenon::models {

struct LlamaConfig {
  int vocabulary;
  int width;
  int layers;
  int heads;
  int kv_heads;
  int head_width;
  int mlp_width;
  int context;
  double epsilon = 1e-6;
  double rope_base = 10'000;
  RopeScaling rope_scaling{};
  Activation activation = Activation::silu;
  bool attention_bias = false;
  bool mlp_bias = false;
  bool tied = false;
  const char* prefix = "model";
  const char* embedding = "model.embed_tokens";
  bool qkv_bias = false;    ///< Qwen2's: the output projection has none.
  bool head_norms = false;  ///< Qwen3's, on queries and keys.
  int window = 0;
  int full_layers = 0;                   ///< These come first, and attend in full.
  std::string_view layer_pattern = "f";  ///< Repeats through the others: f is full, s slides the window.
};

template <const LlamaConfig& kConfig>
struct Llama {
  using D = model<kConfig.width>;
  using F = ff<kConfig.mlp_width>;
  using V = vocab<kConfig.vocabulary>;
  using Q = inner<kConfig.heads * kConfig.head_width>;
  using KV = kv_inner<kConfig.kv_heads * kConfig.head_width>;
  using E = head<kConfig.head_width>;
  using T = seq<kConfig.context>;
  using X = Tensor<T, D>;

  template <class Out>
  using Projection = Linear<D, Out, bias_if(kConfig.attention_bias || kConfig.qkv_bias)>;
  template <class In, class Out>
  using Dense = Linear<In, Out, bias_if(kConfig.mlp_bias)>;

  struct Attention {
    TENON_PARAMS(Attention, (Projection<Q>, q_proj), (Projection<KV>, k_proj), (Projection<KV>, v_proj),
                 (Linear<Q, D, bias_if(kConfig.attention_bias)>, o_proj));
  };
  struct Mlp {
    TENON_PARAMS(Mlp, (Dense<D, F>, gate_proj), (Dense<D, F>, up_proj), (Dense<F, D>, down_proj));
  };

  static constexpr auto rotate(auto x, Scope norm) {
    if (kConfig.head_norms) x = rms_norm(x, Gain<E>(norm), kConfig.epsilon);
    return rope(x, scaled_frequencies<rotary<E::extent / 2>>(x, kConfig.rope_base, kConfig.rope_scaling));
  }

  static constexpr X attend(X x, Scope p, auto mask) {
    const auto w = params<Attention>(p);
    unused(p / "rotary_emb.inv_freq");
    auto q = rotate(split<heads<kConfig.heads>>(linear(x, w.q_proj)), p / "q_norm");
    if (kConfig.rope_scaling.score_gain != 1) q = q * kConfig.rope_scaling.score_gain;
    const auto k = rotate(split<kv_heads<kConfig.kv_heads>>(linear(x, w.k_proj)), p / "k_norm");
    const auto v = split<kv_heads<kConfig.kv_heads>>(linear(x, w.v_proj));
    return linear(merge<Q>(attention(q, k, v, mask)), w.o_proj);
  }

  static constexpr X mlp(X x, Mlp w) {
    return linear(activate<kConfig.activation>(linear(x, w.gate_proj)) * linear(x, w.up_proj), w.down_proj);
  }

  static constexpr X norm(X x, Scope p) { return rms_norm(x, Gain<D>(p), kConfig.epsilon); }

  template <char kKind>
  static constexpr X block(X x, Scope p) {
    const X normed = norm(x, p / "input_layernorm");
    if constexpr (kKind == 's') {
      x = x + attend(normed, p / "self_attn", window<kConfig.window>);
    } else {
      x = x + attend(normed, p / "self_attn", causal);
    }
    return tap("hidden", x + mlp(norm(x, p / "post_attention_layernorm"), params<Mlp>(p / "mlp")));
  }

  template <std::size_t... kPlace>
  static constexpr X blocks(X x, Scope p, std::index_sequence<kPlace...> /*pattern*/) {
    constexpr int kFull = kConfig.full_layers;
    if constexpr (kFull > 0) x = layers<kFull>(p, x, block<'f'>);
    return layers<kConfig.layers - kFull, kFull>(p, x, block<kConfig.layer_pattern[kPlace]>...);
  }

  static constexpr auto declare(Scope root) {
    const Scope p = root / kConfig.prefix;
    const Embedding<V, D> embedding(root / kConfig.embedding);
    X x = embedding(tokens<T>(p));
    x = norm(blocks(x, p / "layers", std::make_index_sequence<kConfig.layer_pattern.size()>()), p / "norm");
    return kConfig.tied ? linear(x, embedding) : linear(x, Linear<D, V>(root / "lm_head"));
  }
};

}  // namespace tenon::models
