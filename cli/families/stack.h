// The extents of a `models::Stack`, under the keys that BART, Marian and Whisper share.
#pragma once

#include "cli/families/family.h"

namespace tenon::cli {

struct Stack {
  int layers;
  int heads;
  int mlp_width;

  /// `heads_key` is for the error if the heads do not divide `width`.
  [[nodiscard]] Fields fields(const Config& config, const char* heads_key, int width) const {
    if (width % heads != 0)
      config.reject(heads_key, fmt::format("which does not divide the width, {}", width));
    return {{"layers", layers}, {"heads", heads}, {"mlp_width", mlp_width}};
  }
};

inline Fields encoder_stack(const FamilyInput& input, int width, const Stack& usual) {
  return Stack{input.extent("num_hidden_layers", "encoder_layers", usual.layers),
               input.extent("num_attention_heads", "encoder_attention_heads", usual.heads),
               input.config.extent("encoder_ffn_dim", usual.mlp_width)}
      .fields(input.config, "encoder_attention_heads", width);
}

inline Fields decoder_stack(const FamilyInput& input, int width, const Stack& usual) {
  return Stack{input.config.extent("decoder_layers", usual.layers),
               input.config.extent("decoder_attention_heads", usual.heads),
               input.config.extent("decoder_ffn_dim", usual.mlp_width)}
      .fields(input.config, "decoder_attention_heads", width);
}

}  // namespace tenon::cli
