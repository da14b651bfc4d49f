// Rotary frequencies that are slowed down for contexts longer than those of training.
#pragma once

#include <numbers>

#include "dsl/tenon.h"

namespace tenon::models {

/// The defaults change nothing.
struct RopeScaling {
  double factor = 1;
  /// With an original context, only slow frequencies are scaled (llama3, yarn); without, all are (linear).
  int original_context = 0;
  double low_frequency_turns = 1;   ///< A pair that turns less often in the original context is fully scaled.
  double high_frequency_turns = 4;  ///< One that turns more often is left alone.
  bool yarn = false;                ///< Between those, blend by a pair's index rather than by its turns.
  bool whole_pairs = true;          ///< YaRN's blend starts and ends at whole indices.
  double score_gain = 1;            ///< The square of YaRN's attention factor.
};

/// -> [Pairs]: 1 for a pair that YaRN leaves alone, down to 0 for one that it fully scales; not clamped.
template <FeatureAxis Pairs>
constexpr Tensor<Pairs> yarn_blend(AnyTensor auto near, double base, const RopeScaling& scaling) {
  const auto pair_with = [&](double turns) {
    const double wavelength = scaling.original_context / turns;
    return Pairs::extent * log(scalar(near, wavelength / (2 * std::numbers::pi))) / log(scalar(near, base));
  };
  const auto fast = pair_with(scaling.high_frequency_turns);
  const auto slow = pair_with(scaling.low_frequency_turns);
  const auto first = max(scaling.whole_pairs ? floor(fast) : fast, 0);
  const auto span = min(scaling.whole_pairs ? -floor(-slow) : slow, (2 * Pairs::extent) - 1) - first;
  return 1 - ((iota<Pairs>(near) - first) / where(span, span, 0.001));
}

/// -> [Pairs], for `rope`.
template <FeatureAxis Pairs>
constexpr Tensor<Pairs> scaled_frequencies(AnyTensor auto near, double base, const RopeScaling& scaling) {
  const auto plain = geometric_frequencies<Pairs>(near, base);
  const auto turns = plain * (scaling.original_context / (2 * std::numbers::pi));
  const auto blend = scaling.yarn ? yarn_blend<Pairs>(near, base, scaling)
                                  : (turns - scaling.low_frequency_turns) /
                                        (scaling.high_frequency_turns - scaling.low_frequency_turns);
  const auto unscaled = min(max(blend, 0), 1);
  return named("frequency", unscaled * plain + (1 - unscaled) * plain / scaling.factor);
}

}  // namespace tenon::models
