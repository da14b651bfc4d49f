#include "cli/families/family.h"

namespace tenon::cli {
namespace {

std::string rope_scaling(const Config& config, const Config& rope, int trained_context) {
  const char* key = rope.has("rope_type") ? "rope_type" : "type";
  const std::string kind = rope.word(key, "default");
  if (kind == "default") return "";
  if (kind == "linear") return fmt::format("{:a}", rope.positive("factor"));
  if (kind != "llama3") {
    rope.refuse(key, "which Tenon does not support\n  it supports default, linear, llama3");
  }
  if (rope.positive("high_freq_factor") <= rope.positive("low_freq_factor")) {
    rope.refuse("high_freq_factor", "not more than low_freq_factor");
  }
  // For this key alone, transformers prefers the top level.
  constexpr const char* kOriginal = "original_max_position_embeddings";
  return fmt::format("{:a}, {}, {:a}, {:a}", rope.positive("factor"),
                     config.extent(kOriginal, rope.extent(kOriginal, trained_context)),
                     rope.positive("low_freq_factor"), rope.positive("high_freq_factor"));
}

}  // namespace

FamilyDeclaration declare_llama(const FamilyInput& input) {
  const Config& config = input.config;
  const int width = config.extent("hidden_size");
  const int heads = config.extent("num_attention_heads");
  const int kv_heads = config.extent("num_key_value_heads", heads);
  const int head_width = config.extent("head_dim", width / heads);
  const int trained_context = config.extent("max_position_embeddings", 2048);
  if (heads % kv_heads != 0) {
    config.refuse("num_key_value_heads", "which does not divide num_attention_heads");
  }
  if (head_width == 0 || head_width % 2 != 0) {
    config.refuse(config.has("head_dim") ? "head_dim" : "num_attention_heads",
                  "which makes heads of a width that RoPE cannot pair up");
  }

  // Older files have rope_theta and rope_scaling; newer ones have both in rope_parameters.
  const Config rope = config.section("rope_scaling").empty() ? config.section("rope_parameters")
                                                             : config.section("rope_scaling");
  for (const Config& holder : {config, rope}) holder.allow_only("partial_rotary_factor", "1");
  for (const char* layer_type : {"full_attention", "sliding_attention"}) rope.allow_only(layer_type, "null");
  config.allow_only("rope_interleaved", "false");

  return {
      "models/llama.h", "Llama",
      fmt::format(".vocabulary = {}, .width = {}, .layers = {}, .heads = {}, .kv_heads = {}, .head_width = "
                  "{}, .mlp_width = {}, .context = {}, "
                  ".epsilon = {:a}, .rope_base = {:a}, .rope_scaling = {{{}}}, .activation = {}, "
                  ".attention_bias = {}, .mlp_bias = {}, .tied = {}",
                  config.extent("vocab_size"), width, config.extent("num_hidden_layers"), heads, kv_heads,
                  head_width, config.extent("intermediate_size"), trained_context,
                  config.positive("rms_norm_eps", 1e-6),
                  rope.positive("rope_theta", config.positive("rope_theta", 10'000)),
                  rope_scaling(config, rope, trained_context), input.activation("hidden_act", "silu"),
                  config.flag("attention_bias", false), config.flag("mlp_bias", false), input.tied(false))};
}

}  // namespace tenon::cli
