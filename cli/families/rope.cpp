#include "cli/families/rope.h"

#include <cmath>

namespace tenon::cli {
namespace {

Fields llama3(const Config& rope, int original_context) {
  const double low = rope.positive("low_freq_factor");
  const double high = rope.positive("high_freq_factor");
  if (high <= low) rope.reject("high_freq_factor", "not more than low_freq_factor");
  return {{"factor", rope.positive("factor")},
          {"original_context", original_context},
          {"low_frequency_turns", low},
          {"high_frequency_turns", high}};
}

Fields yarn(const Config& rope, int original_context, int context) {
  const double factor =
      rope.is_null("factor") ? static_cast<double>(context) / original_context : rope.positive("factor");
  const auto gain = [&](double weight) { return factor <= 1 ? 1 : 1 + (0.1 * weight * std::log(factor)); };
  const double usual_gain = rope.has("mscale") && rope.has("mscale_all_dim")
                                ? gain(rope.positive("mscale")) / gain(rope.positive("mscale_all_dim"))
                                : gain(1);
  // transformers multiplies both queries and keys by it.
  const double attention_factor = rope.positive("attention_factor", usual_gain);
  return {{"factor", factor},
          {"original_context", original_context},
          {"low_frequency_turns", rope.positive("beta_slow", 1)},
          {"high_frequency_turns", rope.positive("beta_fast", 32)},
          {"yarn", true},
          {"whole_pairs", rope.flag("truncate", !rope.is_null("truncate"))},
          {"score_gain", attention_factor * attention_factor}};
}

Fields scaling(const Config& config, const Config& rope, int context) {
  const char* key = rope.has("rope_type") ? "rope_type" : "type";
  const std::string kind = rope[key].text_or("default");
  if (kind == "default") return {};
  if (kind == "linear") return {{"factor", rope.positive("factor")}};
  // For this key alone, transformers prefers the top level.
  constexpr const char* kOriginal = "original_max_position_embeddings";
  const int original_context = config.extent(kOriginal, rope.extent(kOriginal, context));
  if (kind == "llama3") return llama3(rope, original_context);
  if (kind == "yarn") return yarn(rope, original_context, context);
  rope[key].refuse("it supports default, linear, llama3, yarn");
}

}  // namespace

Rope read_rope(const Config& config, int context) {
  // Older files have rope_theta and rope_scaling; newer ones have both in rope_parameters.
  const Config rope =
      config.section(config["rope_scaling"].items().empty() ? "rope_parameters" : "rope_scaling");
  for (const Config& holder : {config, rope}) holder.allow_only("partial_rotary_factor", "1");
  for (const char* layer_type : {"full_attention", "sliding_attention"}) rope.allow_only(layer_type, "null");
  config.allow_only("rope_interleaved", "false");
  return {rope.positive("rope_theta", config.positive("rope_theta", 10'000)), scaling(config, rope, context)};
}

}  // namespace tenon::cli
