#include "host/pipeline/generation_settings.h"

#include <limits>

#include "host/pipeline/settings_file.h"
#include "host/text/files.h"

namespace tenon::host {
namespace {

using text::Setting;

constexpr float kLargest = std::numeric_limits<float>::max();

std::optional<int> count_of(const Setting& setting) {
  return setting.present() ? std::optional(static_cast<int>(setting.count())) : std::nullopt;
}

/// Leaves `value` as it is if the setting is absent.
void read_number(const Setting& setting, float& value, float least, float most) {
  if (!setting.present()) return;
  if (setting.number() < least || setting.number() > most) setting.fail("is out of range");
  value = static_cast<float>(setting.number());
}

void read_sampling(const Setting& root, GenerationSettings& settings) {
  settings.do_sample = root["do_sample"].flag_or(false);
  try {
    read_number(root["temperature"], settings.temperature, 0, kLargest);
    settings.top_k = count_of(root["top_k"]).value_or(settings.top_k);
    read_number(root["top_p"], settings.top_p, 0, 1);
    read_number(root["min_p"], settings.min_p, 0, 1);
    allow_only(root["typical_p"], "1");
    for (const char* key : {"epsilon_cutoff", "eta_cutoff", "top_h"}) allow_only(root[key], "0");
  } catch (const Error& error) {
    settings.sampling_refusal = error.what();
  }
}

void read_rules(const Setting& root, GenerationSettings& settings) {
  read_number(root["repetition_penalty"], settings.repetition_penalty, 1 / kLargest, kLargest);
  settings.no_repeat_ngram_size = count_of(root["no_repeat_ngram_size"]).value_or(0);
  for (const Setting& words : root["bad_words_ids"].items()) {
    if (settings.bad_words_ids.emplace_back(ids_of(words)).empty()) words.fail("is empty");
  }
  settings.forced_bos_token_id = count_of(root["forced_bos_token_id"]);
  settings.forced_eos_token_id = ids_of(root["forced_eos_token_id"]);
  settings.suppress_tokens = ids_of(root["suppress_tokens"]);
  settings.begin_suppress_tokens = ids_of(root["begin_suppress_tokens"]);
  for (const Setting& stop : one_or_many(root["stop_strings"])) {
    if (settings.stop_strings.emplace_back(stop.text()).empty()) stop.fail("is empty");
  }
}

void read_beams(const Setting& root, GenerationSettings& settings) {
  settings.num_beams = count_of(root["num_beams"]).value_or(1);
  if (settings.num_beams == 0 || settings.num_beams > kMaxSequences) {
    root["num_beams"].fail("must be from 1 to " + std::to_string(kMaxSequences));
  }
  read_number(root["length_penalty"], settings.length_penalty, -kLargest, kLargest);
  settings.renormalize_logits = root["renormalize_logits"].flag_or(false);
  const Setting early = root["early_stopping"];
  if (early.is_text() && early.text() == "never") {
    settings.early_stopping = TENON_EARLY_STOPPING_NEVER;
  } else if (early.flag_or(false)) {
    settings.early_stopping = TENON_EARLY_STOPPING_TRUE;
  }
}

void refuse_the_rest(const Setting& root) {
  for (const char* key :
       {"encoder_repetition_penalty", "guidance_scale", "num_beam_groups", "num_return_sequences"}) {
    allow_only(root[key], "1");
  }
  for (const char* key : {"constraints", "diversity_penalty", "dola_layers", "encoder_no_repeat_ngram_size",
                          "exponential_decay_length_penalty", "force_words_ids", "is_assistant", "max_time",
                          "penalty_alpha", "sequence_bias", "token_healing", "watermarking_config"}) {
    allow_only(root[key], "0");
  }
  if (root["cache_implementation"].text_or("") == "quantized") root["cache_implementation"].refuse(kRemoveIt);
}

}  // namespace

int GenerationSettings::new_tokens_after(std::size_t prompt_length) const {
  const std::int64_t room = max_length.value_or(0) - static_cast<std::int64_t>(prompt_length);
  return std::max(least_limit, max_new_tokens.value_or(room > 0 ? static_cast<int>(room) : usual_new_tokens));
}

std::filesystem::path generation_file(const std::filesystem::path& folder) {
  return folder /
         (text::file_exists(folder / "generation_config.json") ? "generation_config.json" : "config.json");
}

GenerationSettings read_generation_settings(const std::filesystem::path& folder) {
  const std::filesystem::path file = generation_file(folder);
  const auto document = text::Document::if_present(file);
  const Setting root = document.root();
  refuse_the_rest(root);
  GenerationSettings settings{.max_new_tokens = count_of(root["max_new_tokens"]),
                              .max_length = count_of(root["max_length"]),
                              .min_new_tokens = count_of(root["min_new_tokens"]),
                              .min_length = count_of(root["min_length"]).value_or(0)};
  read_sampling(root, settings);
  read_rules(root, settings);
  read_beams(root, settings);
  // The oldest BARTs' spelling, which counts only in a model's config and in what was made from one.
  const bool from_model = file.filename() == "config.json" || root["_from_model_config"].flag_or(false);
  if (from_model && root["force_bos_token_to_be_generated"].flag_or(false)) {
    settings.forced_bos_token_id = count_of(root["bos_token_id"]);
  }
  return settings;
}

}  // namespace tenon::host
