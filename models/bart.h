// BART and Marian, under the tensor names of transformers' BartForConditionalGeneration and MarianMTModel.
#pragma once

#include "models/biased_attention.h"

namespace tenon::models {

struct BartConfig {
  int vocabulary;
  int width;
  Stack encoder;
  Stack decoder;
  int positions;
  Activation activation = Activation::gelu;
  bool scales_embedding = false;
  bool logits_bias = true;
  bool tied = true;
  const char* prefix = "model";
  const char* embedding = "model.shared";
  // Marian differs in these.
  bool stored_positions = true;  ///< Otherwise sinusoids.
  int position_offset = 2;       ///< The row of position 0.
  bool embedding_norm = true;
};

template <const BartConfig& kConfig>
struct Bart {
  using D = model<kConfig.width>;
  using V = vocab<kConfig.vocabulary>;
  using S = src<kConfig.positions>;
  using T = tgt<kConfig.positions>;
  using Source = Tensor<S, D>;
  using Target = Tensor<T, D>;

  template <int kHeads>
  using Attention = BiasedAttention<D, heads<kHeads>>;

  static constexpr auto norm(auto x, Scope p) { return layer_norm(x, GainAndBias<D>(p)); }

  template <TokenAxis Time>
  static constexpr Tensor<Time, D> positions_of(Tensor<Time, D> x, Scope p) {
    if constexpr (kConfig.stored_positions) {
      using Rows = positions<kConfig.position_offset + kConfig.positions>;
      const auto table = parameter<Rows, D>(p / "embed_positions.weight");
      return gather(slice<positions<kConfig.positions>, kConfig.position_offset, Rows>(table), position(x));
    } else {
      const auto angles = angle<Time>(geometric_frequencies<rotary<kConfig.width / 2>>(x, 10'000));
      return named("sinusoids", concat<D>(sin(angles), cos(angles)));
    }
  }

  static constexpr auto prepare(auto x, Scope p) {
    unused(p / "version");
    unused(p / "embed_tokens");  // A copy of the shared table.
    if (kConfig.scales_embedding) x = x * sqrt(scalar(x, kConfig.width));
    x = x + positions_of(x, p);
    return kConfig.embedding_norm ? norm(x, p / "layernorm_embedding") : x;
  }

  template <FeatureAxis F>
  static constexpr auto mlp(auto x, Scope p) {
    const auto raised = activate<kConfig.activation>(linear(x, Linear<D, F, with_bias>(p / "fc1")));
    return norm(x + linear(raised, Linear<F, D, with_bias>(p / "fc2")), p / "final_layer_norm");
  }

  static constexpr Source encoder_block(Source x, Scope p) {
    const auto attend = params<Attention<kConfig.encoder.heads>>(p / "self_attn");
    x = norm(x + attend(x, x, full), p / "self_attn_layer_norm");
    return tap("encoder_hidden", mlp<ff<kConfig.encoder.mlp_width>>(x, p));
  }

  static constexpr Target decoder_block(Target y, Source memory, Scope p) {
    const auto attend_back = params<Attention<kConfig.decoder.heads>>(p / "self_attn");
    const auto attend_across = params<Attention<kConfig.decoder.heads>>(p / "encoder_attn");
    y = norm(y + attend_back(y, y, causal), p / "self_attn_layer_norm");
    y = norm(y + attend_across(y, memory, full), p / "encoder_attn_layer_norm");
    return tap("hidden", mlp<ff<kConfig.decoder.mlp_width>>(y, p));
  }

  static constexpr auto declare(Scope root) {
    const Scope p = root / kConfig.prefix;
    const Embedding<V, D> embedding(root / kConfig.embedding);
    const Source x = prepare(embedding(tokens<S>(p, "input_ids")), p / "encoder");
    const Source memory = layers<kConfig.encoder.layers>(p / "encoder.layers", x, encoder_block);

    const auto block = [&](Target y, Scope layer) { return decoder_block(y, memory, layer); };
    Target y = prepare(embedding(tokens<T>(p, "decoder_input_ids")), p / "decoder");
    y = layers<kConfig.decoder.layers>(p / "decoder.layers", y, block);
    const auto logits = kConfig.tied ? linear(y, embedding) : linear(y, Linear<D, V>(root / "lm_head"));
    return kConfig.logits_bias ? logits + parameter<V>(root / "final_logits_bias") : logits;
  }
};

}  // namespace tenon::models
