// The GPT-2 family, under the tensor names of transformers' GPT2LMHeadModel.
#pragma once

#include "dsl/tenon.h"

namespace tenon::models {

struct Gpt2Config {
  int vocabulary;
  int width;
  int layers;
  int heads;
  int mlp_width;
  int positions;
  double epsilon = 1e-5;
  double score_scale;
  Activation activation = Activation::gelu_tanh;
  bool tied = true;
  const char* prefix = "transformer";  ///< Some files have none.
  bool embedding_in_head = false;      ///< A tied file may keep its one table as `lm_head`.
};

template <const Gpt2Config& kConfig>
struct Gpt2 {
  using D = model<kConfig.width>;
  using F = ff<kConfig.mlp_width>;
  using V = vocab<kConfig.vocabulary>;
  using Inner = inner<kConfig.width>;
  using Heads = heads<kConfig.heads>;
  using T = seq<kConfig.positions>;
  using X = Tensor<T, D>;

  template <class In, class Out>
  using Conv1D = Linear<In, Out, with_bias, transposed>;

  struct Attention {
    TENON_PARAMS(Attention, (Conv1D<D, qkv<3 * kConfig.width>>, c_attn), (Conv1D<Inner, D>, c_proj));
  };
  struct Mlp {
    TENON_PARAMS(Mlp, (Conv1D<D, F>, c_fc), (Conv1D<F, D>, c_proj));
  };
  struct Layer {
    TENON_PARAMS(Layer, (GainAndBias<D>, ln_1), (Attention, attn), (GainAndBias<D>, ln_2), (Mlp, mlp));
  };

  static constexpr X attend(X x, Attention w) {
    const auto fused = linear(x, w.c_attn);
    const auto q = split<Heads>(slice<Inner, 0>(fused));
    const auto k = split<Heads>(slice<Inner, kConfig.width>(fused));
    const auto v = split<Heads>(slice<Inner, 2 * kConfig.width>(fused));
    return linear(merge<Inner>(attention(q, k, v, causal, plain_scores, {kConfig.score_scale})), w.c_proj);
  }

  static constexpr X mlp(X x, Mlp w) {
    return linear(activate<kConfig.activation>(linear(x, w.c_fc)), w.c_proj);
  }

  static constexpr X block(X x, Scope p) {
    const auto w = params<Layer>(p);
    unused(p / "attn.bias");  // Masks that older files store.
    unused(p / "attn.masked_bias");
    x = x + attend(layer_norm(x, w.ln_1, kConfig.epsilon), w.attn);
    return tap("hidden", x + mlp(layer_norm(x, w.ln_2, kConfig.epsilon), w.mlp));
  }

  static constexpr auto declare(Scope root) {
    const Scope p = root / kConfig.prefix;
    const Embedding<V, D> embedding(kConfig.embedding_in_head ? root / "lm_head" : p / "wte");
    X x = add_positions(embedding(tokens<T>(p)), Embedding<positions<kConfig.positions>, D>(p / "wpe"));
    x = layers<kConfig.layers>(p / "h", x, block);
    x = layer_norm(x, GainAndBias<D>(p / "ln_f"), kConfig.epsilon);
    return kConfig.tied ? linear(x, embedding) : linear(x, Linear<D, V>(root / "lm_head"));
  }
};

}  // namespace tenon::models
