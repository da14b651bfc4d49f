// Whisper, under the tensor names of transformers' WhisperForConditionalGeneration.
#pragma once

#include "models/biased_attention.h"

namespace tenon::models {

TENON_AXIS(mel_bins);

struct WhisperConfig {
  int vocabulary;
  int width;
  Stack encoder;
  Stack decoder;
  int mel_bins = 80;
  int source_positions = 1500;  ///< One for two frames.
  int target_positions = 448;
  Activation activation = Activation::gelu;
  bool tied = true;
  const char* prefix = "model";
  const char* embedding = "model.decoder.embed_tokens";
};

template <const WhisperConfig& kConfig>
struct Whisper {
  using D = model<kConfig.width>;
  using V = vocab<kConfig.vocabulary>;
  using Mel = mel_bins<kConfig.mel_bins>;
  using Audio = src<2 * kConfig.source_positions>;
  using S = frames<kConfig.source_positions>;
  using T = tgt<kConfig.target_positions>;
  using Source = Tensor<S, D>;
  using Target = Tensor<T, D>;

  template <int kHeads>
  using Attention = BiasedAttention<D, heads<kHeads>, bias_if(false)>;

  static constexpr auto norm(auto x, Scope p) { return layer_norm(x, GainAndBias<D>(p)); }

  template <FeatureAxis F>
  static constexpr auto mlp(auto x, Scope p) {
    const auto raised = linear(norm(x, p / "final_layer_norm"), Linear<D, F, with_bias>(p / "fc1"));
    return linear(activate<kConfig.activation>(raised), Linear<F, D, with_bias>(p / "fc2"));
  }

  static constexpr Source encoder_block(Source x, Scope p) {
    const Source normed = norm(x, p / "self_attn_layer_norm");
    x = x + params<Attention<kConfig.encoder.heads>>(p / "self_attn")(normed, normed, full);
    return tap("encoder_hidden", x + mlp<ff<kConfig.encoder.mlp_width>>(x, p));
  }

  static constexpr Target decoder_block(Target y, Source memory, Scope p) {
    const auto attend_back = params<Attention<kConfig.decoder.heads>>(p / "self_attn");
    const auto attend_across = params<Attention<kConfig.decoder.heads>>(p / "encoder_attn");
    const Target normed = norm(y, p / "self_attn_layer_norm");
    y = y + attend_back(normed, normed, causal);
    y = y + attend_across(norm(y, p / "encoder_attn_layer_norm"), memory, full);
    return tap("hidden", y + mlp<ff<kConfig.decoder.mlp_width>>(y, p));
  }

  static constexpr Source encode(Tensor<Audio, Mel> features, Scope p) {
    const auto stem = gelu(conv1d<1, 1>(features, Conv<Mel, D, 3>(p / "conv1")));
    Source x = gelu(conv1d<2, 1>(stem, Conv<D, D, 3>(p / "conv2")));
    x = add_positions(x, Embedding<positions<S::extent>, D>(p / "embed_positions"));
    return norm(layers<kConfig.encoder.layers>(p / "layers", x, encoder_block), p / "layer_norm");
  }

  static constexpr Target decode(Target y, Source memory, Scope p) {
    const auto block = [&](Target z, Scope layer) { return decoder_block(z, memory, layer); };
    y = add_positions(y, Embedding<positions<T::extent>, D>(p / "embed_positions"));
    return norm(layers<kConfig.decoder.layers>(p / "layers", y, block), p / "layer_norm");
  }

  static constexpr auto declare(Scope root) {
    const Scope p = root / kConfig.prefix;
    const Embedding<V, D> embedding(root / kConfig.embedding);
    const Source memory = encode(input<Audio, Mel>(p, "input_features"), p / "encoder");
    const Target y = decode(embedding(tokens<T>(p, "decoder_input_ids")), memory, p / "decoder");
    return kConfig.tied ? linear(y, embedding) : linear(y, Linear<D, V>(root / "proj_out"));
  }
};

}  // namespace tenon::models
