#include "cli/families/stack.h"

namespace tenon::cli {
namespace {

FamilyDeclaration declare_bert(const FamilyInput& input) {
  const Config& config = input.config;
  const int width = config.extent("hidden_size", 768);
  const Stack encoder{config.extent("num_hidden_layers", 12), config.extent("num_attention_heads", 12),
                      config.extent("intermediate_size", 3072)};
  config.allow_only("position_embedding_type", R"("absolute")");
  config.allow_only("is_decoder", "false");
  config.allow_only("add_cross_attention", "false");
  const bool gamma_and_beta =
      input.holds("bert.embeddings.LayerNorm.gamma") || input.holds("embeddings.LayerNorm.gamma");

  return {.header = "models/bert.h",
          .type = "Bert",
          .fields = {{"vocabulary", config.extent("vocab_size", 30'522)},
                     {"width", width},
                     {"encoder", encoder.fields(config, "num_attention_heads", width)},
                     {"positions", config.extent("max_position_embeddings", 512)},
                     {"token_types", config.extent("type_vocab_size", 2)},
                     {"epsilon", config.positive("layer_norm_eps", 1e-12)},
                     {"activation", input.activation("hidden_act", "gelu")},
                     {"prefix", input.prefix("bert")},
                     {"gamma_and_beta", gamma_and_beta}},
          .is_encoder = true};
}

const Family kBert("bert", declare_bert);

}  // namespace
}  // namespace tenon::cli
