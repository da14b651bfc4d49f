// Whisper's input features, as transformers' WhisperFeatureExtractor computes them.
#pragma once

#include <span>
#include <vector>

namespace tenon::host {

struct MelSettings {
  int sample_rate = 16'000;
  int window = 400;  ///< Samples that one transform takes.
  int hop = 160;     ///< Samples from one frame to the next.
  int bins = 80;
  int frames = 3000;

  [[nodiscard]] int samples() const { return frames * hop; }
};

/// [frames, bins] of `samples`, which are cut, or padded with silence, to fill the frames.
std::vector<float> log_mel(std::span<const float> samples, const MelSettings& settings);

}  // namespace tenon::host
