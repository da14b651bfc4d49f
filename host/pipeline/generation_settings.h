// How tokens are chosen. Names, defaults and meaning are those of transformers' generation_config.json.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/decoding/decoding.h"

namespace tenon::host {

using Ids = std::vector<std::int32_t>;

/// The most beams of a search, or sequences of a batch.
inline constexpr int kMaxSequences = 1024;

struct GenerationSettings {
  std::optional<int> max_new_tokens;
  /// Counts the prompt. It applies without `max_new_tokens`, if it is longer.
  std::optional<int> max_length;
  int usual_new_tokens = 128;  ///< Where neither applies.
  int least_limit = 0;         ///< Raises whichever of the three applies to so many new tokens.
  std::optional<int> min_new_tokens;
  int min_length = 0;

  bool do_sample = false;
  float temperature = 1;
  int top_k = 50;
  float top_p = 1;
  float min_p = 0;
  std::optional<std::uint64_t> seed;  ///< By default each answer has a new one.
  std::string sampling_refusal;       ///< If not empty, why the checkpoint cannot be sampled as it asks.

  float repetition_penalty = 1;
  int no_repeat_ngram_size = 0;
  std::vector<Ids> bad_words_ids;
  std::optional<std::int32_t> forced_bos_token_id;
  Ids forced_start;  ///< The first new tokens, after a forced BOS.
  Ids forced_eos_token_id;
  Ids suppress_tokens;
  Ids begin_suppress_tokens;
  /// Sees the new tokens so far, and may change the scores of the next. It must not throw.
  std::function<void(std::span<const std::int32_t> tokens, std::span<float> scores)> mask;
  std::vector<std::string> stop_strings;

  int num_beams = 1;
  float length_penalty = 1;
  tenon_early_stopping early_stopping = TENON_EARLY_STOPPING_FALSE;
  bool renormalize_logits = false;

  bool log_probabilities = false;
  bool prompt_lookup = false;
  std::optional<int> draft_tokens;  ///< The most that are guessed for one step.

  [[nodiscard]] int new_tokens_after(std::size_t prompt_length) const;
};

/// generation_config.json, or else config.json, in which older checkpoints keep the same keys.
std::filesystem::path generation_file(const std::filesystem::path& folder);

/// A key that would change the result and is not supported throws tenon::host::Error.
GenerationSettings read_generation_settings(const std::filesystem::path& folder);

}  // namespace tenon::host
