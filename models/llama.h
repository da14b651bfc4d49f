// The Llama family, under the tensor names of transformers' LlamaForCausalLM.
#pragma once

#include <numbers>

#include "dsl/tenon.h"

namespace tenon::models {

/// Slows the rotary frequencies down for long contexts. The defaults change nothing.
struct RopeScaling {
  double factor = 1;
  /// With an original context, only slow frequencies are scaled ("llama3"); without, all are ("linear").
  int original_context = 0;
  double low_frequency_turns = 1;
  double high_frequency_turns = 4;
};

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
};

template <const LlamaConfig& kConfig>
struct Llama {
  using D = model<kConfig.width>;
  using F = ff<kConfig.mlp_width>;
  using V = vocab<kConfig.vocabulary>;
  using Q = inner<kConfig.heads * kConfig.head_width>;
  using KV = kv_inner<kConfig.kv_heads * kConfig.head_width>;
  using T = seq<kConfig.context>;
  using X = Tensor<T, D>;

  template <class In, class Out>
  using Projection = Linear<In, Out, bias_if(kConfig.attention_bias)>;
  template <class In, class Out>
  using Dense = Linear<In, Out, bias_if(kConfig.mlp_bias)>;

  struct Attention {
    TENON_PARAMS(Attention, (Projection<D, Q>, q_proj), (Projection<D, KV>, k_proj),
                 (Projection<D, KV>, v_proj), (Projection<Q, D>, o_proj));
  };
  struct Mlp {
    TENON_PARAMS(Mlp, (Dense<D, F>, gate_proj), (Dense<D, F>, up_proj), (Dense<F, D>, down_proj));
  };
  struct Layer {
    TENON_PARAMS(Layer, (Gain<D>, input_layernorm), (Attention, self_attn),
                 (Gain<D>, post_attention_layernorm), (Mlp, mlp));
  };

  static constexpr auto frequencies(X x) {
    constexpr RopeScaling kScaling = kConfig.rope_scaling;
    const auto plain = geometric_frequencies<rotary<kConfig.head_width / 2>>(x, kConfig.rope_base);
    const auto turns = plain * (kScaling.original_context / (2 * std::numbers::pi));
    const auto blend = (turns - kScaling.low_frequency_turns) /
                       (kScaling.high_frequency_turns - kScaling.low_frequency_turns);
    const auto unscaled = min(max(blend, 0), 1);
    return named("frequency", unscaled * plain + (1 - unscaled) * plain / kScaling.factor);
  }

  static constexpr X attend(X x, Attention w) {
    const auto q = rope(split<heads<kConfig.heads>>(linear(x, w.q_proj)), frequencies(x));
    const auto k = rope(split<kv_heads<kConfig.kv_heads>>(linear(x, w.k_proj)), frequencies(x));
    const auto v = split<kv_heads<kConfig.kv_heads>>(linear(x, w.v_proj));
    return linear(merge<Q>(attention(q, k, v, causal)), w.o_proj);
  }

  static constexpr X mlp(X x, Mlp w) {
    return linear(activate<kConfig.activation>(linear(x, w.gate_proj)) * linear(x, w.up_proj), w.down_proj);
  }

  static constexpr X block(X x, Scope p) {
    const auto w = params<Layer>(p);
    unused(p / "self_attn.rotary_emb.inv_freq");
    x = x + attend(rms_norm(x, w.input_layernorm, kConfig.epsilon), w.self_attn);
    return tap("hidden", x + mlp(rms_norm(x, w.post_attention_layernorm, kConfig.epsilon), w.mlp));
  }

  static constexpr auto declare(Scope p) {
    const Embedding<V, D> embedding(p / "model.embed_tokens");
    X x = layers<kConfig.layers>(p / "model.layers", embedding(tokens<T>(p)), block);
    x = rms_norm(x, Gain<D>(p / "model.norm"), kConfig.epsilon);
    return kConfig.tied ? linear(x, embedding) : linear(x, Linear<D, V>(p / "lm_head"));
  }
};

}  // namespace tenon::models
