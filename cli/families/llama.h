// The mapping that Llama's relatives share.
#pragma once

#include "cli/families/family.h"

namespace tenon::cli {

/// How a relative differs from Llama.
struct LlamaVariant {
  // What a config without the key means.
  int context = 2048;
  std::optional<int> kv_heads{};
  std::optional<int> head_width{};

  bool attention_bias = false;
  bool mlp_bias = false;
  bool qkv_bias = false;
  bool head_norms = false;
  int window = 0;
  int first_sliding_layer = 0;  ///< With a window, and unless `layer_types` says otherwise.
  bool reads_window = true;     ///< And `layer_types`.
};

/// `sliding_window`, where null means none, which is 0.
int sliding_window(const Config& config);

FamilyDeclaration declare_llama_variant(const FamilyInput& input, const LlamaVariant& variant);

}  // namespace tenon::cli
