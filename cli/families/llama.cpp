#include "cli/families/llama.h"

#include "cli/families/rope.h"

namespace tenon::cli {
namespace {

// Each layer of a period is traced on its own, and a thousand take the compiler gigabytes.
constexpr std::size_t kMaxPeriod = 128;

/// A letter for each layer: f for full attention, s for a sliding window.
std::string layer_kinds(const Config& config, const LlamaVariant& variant, int layers) {
  constexpr const char* kKey = "layer_types";
  std::string kinds;
  if (!variant.reads_window || !config.has(kKey)) {
    for (int layer = 0; layer < layers; ++layer) {
      kinds += variant.window > 0 && layer >= variant.first_sliding_layer ? 's' : 'f';
    }
    return kinds;
  }
  for (const host::text::Setting& item : config[kKey].items()) {
    const std::string type = item.text();
    if (type != "full_attention" && type != "sliding_attention") {
      config[kKey].refuse("it supports full_attention, sliding_attention");
    }
    if (type == "sliding_attention" && variant.window == 0)
      config.reject(kKey, "but no sliding_window is in use");
    kinds += type.front();
  }
  if (std::ssize(kinds) != layers) config.reject(kKey, "not one type for each of num_hidden_layers");
  return kinds;
}

/// The shortest start of `text` that repeats to give all of it. Generated code holds each of its layers once.
std::string period_of(const std::string& text) { return text.substr(0, (text + text).find(text, 1)); }

/// The number of full layers, if they all come before the sliding ones; else 0.
int leading_full_layers(const std::string& kinds) {
  const std::size_t first_sliding = kinds.find('s');
  return first_sliding == kinds.rfind('f') + 1 ? static_cast<int>(first_sliding) : 0;
}

FamilyDeclaration declare_llama(const FamilyInput& input) {
  return declare_llama_variant(input, {.attention_bias = input.config.flag("attention_bias", false),
                                       .mlp_bias = input.config.flag("mlp_bias", false),
                                       .reads_window = false});
}

const Family kLlama("llama", declare_llama);

}  // namespace

int sliding_window(const Config& config) {
  return config.is_null("sliding_window") ? 0 : config.extent("sliding_window", 4096);
}

FamilyDeclaration declare_llama_variant(const FamilyInput& input, const LlamaVariant& variant) {
  const Config& config = input.config;
  const int width = config.extent("hidden_size");
  const int layers = config.extent("num_hidden_layers");
  const int heads = config.extent("num_attention_heads");
  constexpr const char* kKvHeads = "num_key_value_heads";
  const int kv_heads =
      config.is_null(kKvHeads) ? heads : config.extent(kKvHeads, variant.kv_heads.value_or(heads));
  const int head_width = config.extent("head_dim", variant.head_width.value_or(width / heads));
  input.check_heads("num_attention_heads", heads, head_width);
  if (heads % kv_heads != 0) {
    config.reject(kKvHeads, fmt::format("and {} does not divide num_attention_heads", kv_heads));
  }
  if (head_width == 0 || head_width % 2 != 0) {
    config.reject(config.has("head_dim") ? "head_dim" : "num_attention_heads",
                  "which makes heads of a width that RoPE cannot pair up");
  }
  const int context = config.extent("max_position_embeddings", variant.context);
  const Rope rope = read_rope(config, context);
  const std::string kinds = layer_kinds(config, variant, layers);
  const int full_layers = leading_full_layers(kinds);
  const std::string pattern = period_of(kinds.substr(full_layers));
  if (pattern.size() > kMaxPeriod) {
    config.reject("layer_types", fmt::format("and must repeat after at most {} layers", kMaxPeriod));
  }
  const std::string prefix = input.prefix("model");
  const TokenTable table =
      input.token_table(prefix, {"embed_tokens"}, "lm_head", config.flag("tie_word_embeddings", false));

  return {.header = "models/llama.h",
          .type = "Llama",
          .fields = {{"vocabulary", config.extent("vocab_size")},
                     {"width", width},
                     {"layers", layers},
                     {"heads", heads},
                     {"kv_heads", kv_heads},
                     {"head_width", head_width},
                     {"mlp_width", config.extent("intermediate_size")},
                     {"context", context},
                     {"epsilon", config.positive("rms_norm_eps", 1e-6)},
                     {"rope_base", rope.base},
                     {"rope_scaling", rope.scaling},
                     {"activation", input.activation("hidden_act", "silu")},
                     {"attention_bias", variant.attention_bias},
                     {"mlp_bias", variant.mlp_bias},
                     {"tied", table.tied},
                     {"prefix", prefix},
                     {"embedding", table.name},
                     {"qkv_bias", variant.qkv_bias},
                     {"head_norms", variant.head_norms},
                     {"window", variant.window},
                     {"full_layers", full_layers},
                     {"layer_pattern", pattern}},
          .reads_window = variant.reads_window};
}

}  // namespace tenon::cli
