// T5 and Flan-T5, under the tensor names of transformers' T5ForConditionalGeneration.
#pragma once

#include "models/distance_buckets.h"

namespace tenon::models {

struct T5Config {
  int vocabulary;
  int width;
  int encoder_layers;
  int decoder_layers;
  int heads;
  int head_width;
  int mlp_width;
  int source_length = 512;
  int context = 512;
  int buckets = 32;
  int max_distance = 128;
  double epsilon = 1e-6;
  Activation activation = Activation::relu;
  bool gated = false;
  bool scales_output = true;
  bool tied = true;
  const char* embedding = "shared";
};

template <const T5Config& kConfig>
struct T5 {
  using D = model<kConfig.width>;
  using F = ff<kConfig.mlp_width>;
  using V = vocab<kConfig.vocabulary>;
  using Heads = heads<kConfig.heads>;
  using Inner = inner<kConfig.heads * kConfig.head_width>;
  using S = src<kConfig.source_length>;
  using T = tgt<kConfig.context>;
  using Source = Tensor<S, D>;
  using Target = Tensor<T, D>;

  struct Attention {
    TENON_PARAMS(Attention, (Linear<D, Inner>, q), (Linear<D, Inner>, k), (Linear<D, Inner>, v),
                 (Linear<Inner, D>, o));
  };

  static constexpr auto norm(auto x, Scope p) {
    return named("normed", rms_norm(x, Gain<D>(p), kConfig.epsilon));
  }

  static constexpr auto attend(auto x, auto memory, Scope p, auto mask, auto bias) {
    const auto w = params<Attention>(p);
    const auto q = split<Heads>(linear(x, w.q));
    const auto k = split<Heads>(linear(memory, w.k));
    const auto v = split<Heads>(linear(memory, w.v));
    return linear(merge<Inner>(attention(q, k, v, mask, bias, ScoreScale{1})), w.o);
  }

  static constexpr auto self_attention(auto x, Scope p, auto mask, auto bias) {
    const auto normed = norm(x, p / "layer_norm");
    return attend(normed, normed, p / "SelfAttention", mask, bias);
  }

  static constexpr auto mlp(auto x, Scope p) {
    const auto normed = norm(x, p / "layer_norm");
    const auto raise = [&](const char* name) {
      return linear(normed, Linear<D, F>(p / "DenseReluDense" / name));
    };
    const auto raised = kConfig.gated ? activate<kConfig.activation>(raise("wi_0")) * raise("wi_1")
                                      : activate<kConfig.activation>(raise("wi"));
    return linear(raised, Linear<F, D>(p / "DenseReluDense.wo"));
  }

  /// The first layer's table serves the whole stack.
  static constexpr auto bias_of(Scope p, auto mask) {
    const Scope name = p / "block.0.layer.0.SelfAttention.relative_attention_bias.weight";
    return bucket_bias<kConfig.max_distance>(parameter<buckets<kConfig.buckets>, Heads>(name), mask);
  }

  static constexpr Source encode(Source embedded, Scope p) {
    const auto bias = bias_of(p, full);
    const auto block = [&](Source x, Scope layer) {
      x = x + self_attention(x, layer / "layer.0", full, bias);
      return tap("encoder_hidden", x + mlp(x, layer / "layer.1"));
    };
    return norm(layers<kConfig.encoder_layers>(p / "block", embedded, block), p / "final_layer_norm");
  }

  static constexpr Target decode(Target embedded, Source memory, Scope p) {
    const auto bias = bias_of(p, causal);
    const auto block = [&](Target y, Scope layer) {
      y = y + self_attention(y, layer / "layer.0", causal, bias);
      const Target normed = norm(y, layer / "layer.1.layer_norm");
      y = y + attend(normed, memory, layer / "layer.1.EncDecAttention", full, plain_scores);
      return tap("hidden", y + mlp(y, layer / "layer.2"));
    };
    return norm(layers<kConfig.decoder_layers>(p / "block", embedded, block), p / "final_layer_norm");
  }

  static constexpr auto declare(Scope p) {
    unused(p / "encoder.embed_tokens");  // Copies of the shared table.
    unused(p / "decoder.embed_tokens");
    unused(p / "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias");  // Nothing ever read it.
    const Embedding<V, D> embedding(p / kConfig.embedding);
    const Source memory = encode(embedding(tokens<S>(p, "input_ids")), p / "encoder");
    Target y = decode(embedding(tokens<T>(p, "decoder_input_ids")), memory, p / "decoder");
    if (kConfig.scales_output) y = y * rsqrt(scalar(y, kConfig.width));
    return kConfig.tied ? linear(y, embedding) : linear(y, Linear<D, V>(p / "lm_head"));
  }
};

}  // namespace tenon::models
