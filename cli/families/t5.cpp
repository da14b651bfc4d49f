#include <algorithm>

#include "cli/families/family.h"
#include "codegen/limits.h"

namespace tenon::cli {
namespace {

struct Mlp {
  Enumerator activation;
  bool gated;
};

/// transformers derives two keys from `feed_forward_proj`, saves them, and prefers them when they are there.
Mlp read_mlp(const FamilyInput& input) {
  constexpr std::string_view kGated = "gated-";
  const std::string kind = input.config["feed_forward_proj"].text_or("relu");
  const bool gated = kind.starts_with(kGated);
  const std::string function = kind == "gated-gelu" ? "gelu_new" : kind.substr(gated ? kGated.size() : 0);
  return {input.config.has("dense_act_fn") ? input.activation("dense_act_fn", "")
                                           : input.activation_named(function, "feed_forward_proj"),
          input.config.flag("is_gated_act", gated)};
}

FamilyDeclaration declare_t5(const FamilyInput& input) {
  const Config& config = input.config;
  const int vocabulary = config.extent("vocab_size", 32'128);
  const int length = config.extent("n_positions", 512);
  const int buckets = config.extent("relative_attention_num_buckets", 32);
  const int max_distance = config.extent("relative_attention_max_distance", 128);
  if (buckets < 4) config.reject("relative_attention_num_buckets", "fewer than 4");
  if (max_distance <= buckets / 2) {
    config.reject("relative_attention_max_distance", "not more than half of relative_attention_num_buckets");
  }
  if (max_distance > codegen::kMaxExtent / 2 / buckets) {
    config.reject("relative_attention_max_distance",
                  fmt::format("and with these buckets the most is {}", codegen::kMaxExtent / 2 / buckets));
  }
  const int heads = input.extent("num_attention_heads", "num_heads", 8);
  const int head_width = input.extent("head_dim", "d_kv", 64);
  input.check_heads("num_heads", heads, head_width);
  const Mlp mlp = read_mlp(input);
  // Older files say "untied" to mean "unscaled". Whether there is a head of its own, only the tensors say.
  const bool scales_output = config.flag("scale_decoder_outputs", config.flag("tie_word_embeddings", true));
  const TokenTable table = input.token_table("", {"shared", "encoder.embed_tokens", "decoder.embed_tokens"},
                                             "lm_head", input.checkpoint != nullptr || scales_output);

  return {.header = "models/t5.h",
          .type = "T5",
          .fields = {{"vocabulary", vocabulary},
                     {"width", input.extent("hidden_size", "d_model", 512)},
                     {"encoder_layers", input.extent("num_hidden_layers", "num_layers", 6)},
                     {"decoder_layers", config.extent("num_decoder_layers", config.extent("num_layers", 6))},
                     {"heads", heads},
                     {"head_width", head_width},
                     {"mlp_width", config.extent("d_ff", 2048)},
                     {"source_length", std::max(length, input.context.value_or(0))},
                     {"context", length},
                     {"buckets", buckets},
                     {"max_distance", max_distance},
                     {"epsilon", config.positive("layer_norm_epsilon", 1e-6)},
                     {"activation", mlp.activation},
                     {"gated", mlp.gated},
                     {"scales_output", scales_output},
                     {"tied", table.tied},
                     {"embedding", table.name}},
          .start = input.start(config.count("pad_token_id", 0), vocabulary)};
}

const Family kT5("t5", declare_t5);

}  // namespace
}  // namespace tenon::cli
