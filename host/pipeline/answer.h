// What goes into a pipeline and what comes out.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/pipeline/generation_settings.h"

namespace tenon::host {

struct Prompt {
  Ids ids;  ///< For an encoder-decoder, the source.
  /// Whether the answer goes on with the prompt's text, and so may start with a space.
  bool continued = false;
};

struct Answer {
  Ids ids;                               ///< The new tokens, a final EOS included.
  std::string text;                      ///< Without special tokens. It ends before a stop string.
  tenon_phase stop = TENON_STOP_LENGTH;  ///< TENON_IDLE if the listener asked for it.
  std::vector<float> log_probabilities;  ///< Of each id, if the settings ask for them.
  std::optional<float> score;            ///< Of the best beam.
  std::optional<std::uint64_t> seed;     ///< Repeats a sample.
  std::int64_t prompt_tokens = 0;
  std::int64_t reused_tokens = 0;  ///< Of those, the ones that the state already held.
  std::int64_t drafted = 0;
  std::int64_t accepted = 0;
};

/// Each member may be empty.
struct Listener {
  /// Hears the text as it comes, in whole characters. The pieces add up to the answer's.
  std::function<void(std::string_view)> on_text;
  std::function<void(std::span<const std::int32_t>)> on_ids;
  /// Is asked before each step of the model.
  std::function<bool()> wants_to_stop;

  void tell(std::span<const std::int32_t> ids, std::string_view text) const {
    if (on_ids && !ids.empty()) on_ids(ids);
    if (on_text && !text.empty()) on_text(text);
  }
  [[nodiscard]] bool stops() const { return wants_to_stop && wants_to_stop(); }
};

}  // namespace tenon::host
