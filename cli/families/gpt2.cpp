#include <cmath>

#include "cli/families/family.h"

namespace tenon::cli {

FamilyDeclaration declare_gpt2(const FamilyInput& input) {
  const Config& config = input.config;
  // transformers takes the generic spelling of these keys too, and prefers it.
  const auto extent = [&](const char* generic, const char* own, int fallback) {
    return config.extent(generic, config.extent(own, fallback));
  };
  const int width = extent("hidden_size", "n_embd", 768);
  const int heads = extent("num_attention_heads", "n_head", 12);
  const int positions = extent("max_position_embeddings", "n_positions", 1024);
  if (width % heads != 0) config.refuse("n_head", "which does not divide n_embd");
  config.allow_only("scale_attn_by_inverse_layer_idx", "false");
  config.allow_only("add_cross_attention", "false");
  const bool has_prefix = input.checkpoint == nullptr || !input.checkpoint->contains("wte.weight");

  return {"models/gpt2.h", "Gpt2",
          fmt::format(
              ".vocabulary = {}, .width = {}, .layers = {}, .heads = {}, .mlp_width = {}, .positions = {}, "
              ".epsilon = {:a}, "
              ".score_scale = {:a}, .activation = {}, .tied = {}, .prefix = \"{}\"",
              config.extent("vocab_size", 50'257), width, extent("num_hidden_layers", "n_layer", 12), heads,
              config.extent("n_inner", 4 * width), positions, config.positive("layer_norm_epsilon", 1e-5),
              config.flag("scale_attn_weights", true) ? std::sqrt(static_cast<double>(heads) / width) : 1.0,
              input.activation("activation_function", "gelu_new"), input.tied(true),
              has_prefix ? "transformer" : "")};
}

}  // namespace tenon::cli
