#include "cli/families/llama.h"

namespace tenon::cli {
namespace {

LlamaVariant qwen(const Config& config) {
  return {.context = 32'768,
          .kv_heads = 32,
          .window = config.flag("use_sliding_window", false) ? sliding_window(config) : 0,
          .first_sliding_layer = config.count("max_window_layers", 28)};
}

FamilyDeclaration declare_qwen2(const FamilyInput& input) {
  LlamaVariant variant = qwen(input.config);
  variant.qkv_bias = true;
  return declare_llama_variant(input, variant);
}

FamilyDeclaration declare_qwen3(const FamilyInput& input) {
  LlamaVariant variant = qwen(input.config);
  variant.head_width = 128;
  variant.attention_bias = input.config.flag("attention_bias", false);
  variant.head_norms = true;
  return declare_llama_variant(input, variant);
}

const Family kQwen2("qwen2", declare_qwen2);
const Family kQwen3("qwen3", declare_qwen3);

}  // namespace
}  // namespace tenon::cli
