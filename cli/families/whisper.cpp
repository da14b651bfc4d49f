#include "cli/families/stack.h"

namespace tenon::cli {
namespace {

FamilyDeclaration declare_whisper(const FamilyInput& input) {
  constexpr Stack kUsual{.layers = 4, .heads = 6, .mlp_width = 1536};
  const Config& config = input.config;
  const int vocabulary = config.extent("vocab_size", 51'865);
  const int width = input.extent("hidden_size", "d_model", 384);
  config.allow_only("num_key_value_heads", "null", "give encoder_attention_heads instead");
  const std::string prefix = input.prefix("model");
  const TokenTable table = input.token_table(prefix, {"decoder.embed_tokens"}, "proj_out",
                                             config.flag("tie_word_embeddings", true));

  return {.header = "models/whisper.h",
          .type = "Whisper",
          .fields = {{"vocabulary", vocabulary},
                     {"width", width},
                     {"encoder", encoder_stack(input, width, kUsual)},
                     {"decoder", decoder_stack(input, width, kUsual)},
                     {"mel_bins", config.extent("num_mel_bins", 80)},
                     {"source_positions", config.extent("max_source_positions", 1500)},
                     {"target_positions", config.extent("max_target_positions", 448)},
                     {"activation", input.activation("activation_function", "gelu")},
                     {"tied", table.tied},
                     {"prefix", prefix},
                     {"embedding", table.name}},
          .start = input.start(50'257, vocabulary)};
}

const Family kWhisper("whisper", declare_whisper);

}  // namespace
}  // namespace tenon::cli
