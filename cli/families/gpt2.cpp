#include <cmath>

#include "cli/families/family.h"

namespace tenon::cli {
namespace {

FamilyDeclaration declare_gpt2(const FamilyInput& input) {
  const Config& config = input.config;
  const int width = input.extent("hidden_size", "n_embd", 768);
  const int heads = input.extent("num_attention_heads", "n_head", 12);
  if (width % heads != 0) config.reject("n_head", "which does not divide n_embd");
  config.allow_only("scale_attn_by_inverse_layer_idx", "false");
  config.allow_only("add_cross_attention", "false");
  const bool scales = config.flag("scale_attn_weights", true);
  const std::string prefix = input.prefix("transformer");
  const TokenTable table =
      input.token_table(prefix, {"wte"}, "lm_head", config.flag("tie_word_embeddings", true));

  return {.header = "models/gpt2.h",
          .type = "Gpt2",
          .fields = {{"vocabulary", config.extent("vocab_size", 50'257)},
                     {"width", width},
                     {"layers", input.extent("num_hidden_layers", "n_layer", 12)},
                     {"heads", heads},
                     {"mlp_width", config.extent("n_inner", 4 * width)},
                     {"positions", input.extent("max_position_embeddings", "n_positions", 1024)},
                     {"epsilon", config.positive("layer_norm_epsilon", 1e-5)},
                     {"score_scale", scales ? std::sqrt(static_cast<double>(heads) / width) : 1.0},
                     {"activation", input.activation("activation_function", "gelu_new")},
                     {"tied", table.tied},
                     {"prefix", prefix},
                     {"embedding_in_head", table.name == "lm_head"}}};
}

const Family kGpt2("gpt2", declare_gpt2);

}  // namespace
}  // namespace tenon::cli
