#include "cli/families/stack.h"

namespace tenon::cli {
namespace {

int width_of(const FamilyInput& input) { return input.extent("hidden_size", "d_model", 1024); }

FamilyDeclaration declare_common(const FamilyInput& input, int usual_vocabulary, int usual_start) {
  constexpr Stack kUsual{.layers = 12, .heads = 16, .mlp_width = 4096};
  const Config& config = input.config;
  const int vocabulary = config.extent("vocab_size", usual_vocabulary);
  const int width = width_of(input);
  const std::string prefix = input.prefix("model");
  const TokenTable table =
      input.token_table(prefix, {"shared", "encoder.embed_tokens", "decoder.embed_tokens"}, "lm_head",
                        config.flag("tie_word_embeddings", true));

  return {.header = "models/bart.h",
          .type = "Bart",
          .fields = {{"vocabulary", vocabulary},
                     {"width", width},
                     {"encoder", encoder_stack(input, width, kUsual)},
                     {"decoder", decoder_stack(input, width, kUsual)},
                     {"positions", config.extent("max_position_embeddings", 1024)},
                     {"activation", input.activation("activation_function", "gelu")},
                     {"scales_embedding", config.flag("scale_embedding", false)},
                     {"logits_bias", input.holds("final_logits_bias")},
                     {"tied", table.tied},
                     {"prefix", prefix},
                     {"embedding", table.name}},
          .start = input.start(usual_start, vocabulary)};
}

FamilyDeclaration declare_bart(const FamilyInput& input) { return declare_common(input, 50'265, 2); }

FamilyDeclaration declare_marian(const FamilyInput& input) {
  input.config.allow_only("share_encoder_decoder_embeddings", "true");
  if (width_of(input) % 2 != 0)
    input.config.reject("d_model", "which is odd, so sines and cosines cannot pair up");
  // Older files store the sinusoids, perhaps rounded, and transformers then reads them.
  const bool stored =
      input.holds("model.encoder.embed_positions.weight") || input.holds("encoder.embed_positions.weight");
  FamilyDeclaration marian = declare_common(input, 58'101, 58'100);
  marian.fields.insert(marian.fields.end(),
                       {{"stored_positions", stored}, {"position_offset", 0}, {"embedding_norm", false}});
  return marian;
}

const Family kBart("bart", declare_bart);
const Family kMarian("marian", declare_marian);

}  // namespace
}  // namespace tenon::cli
