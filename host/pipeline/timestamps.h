// Whisper's timestamp tokens, which tell where a window of a long recording may be cut.
//
// A window's tokens are segments of the form `start text end`. A start that stands alone at the end says that
// speech goes on beyond the window.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tenon::host {

struct Timestamps {
  std::int32_t eos = 0;   ///< Ids below it are text.
  std::int32_t none = 0;  ///< The token that asks for no timestamps. The ids above it count steps of time.
  std::optional<int> latest_start;  ///< The last step at which a window's first segment may start.

  [[nodiscard]] bool is_time(std::int32_t id) const { return id > none; }
  [[nodiscard]] int step_of(std::int32_t id) const { return id - none - 1; }

  /// Rules out what would break the form, or go back in time, after the window's `tokens`.
  void constrain(std::span<const std::int32_t> tokens, std::span<float> scores) const;

  struct Cut {
    std::size_t tokens;  ///< How many are final.
    int steps;           ///< Where the next window starts. It is above 0.
    /// What the next window is made to begin with: final tokens whose sound it hears again. The model then
    /// goes on from the last word, which holds even where a timestamp is a word off.
    std::vector<std::int32_t> overlap{};
  };
  /// For a window of `steps` whose `tokens` lack their EOS. `sound_goes_on` beyond it, or it is the last.
  [[nodiscard]] Cut cut(std::span<const std::int32_t> tokens, int steps, bool sound_goes_on) const;
};

}  // namespace tenon::host
