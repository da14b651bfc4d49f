#include "host/pipeline/timestamps.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

namespace tenon::host {
namespace {

// A segment that ends in a window's last second may end there only because the window does.
constexpr int kUnsureSteps = 50;

}  // namespace

void Timestamps::constrain(std::span<const std::int32_t> tokens, std::span<float> scores) const {
  const auto forbid = [&](std::size_t first, std::size_t end) {
    for (; first < std::min(end, scores.size()); ++first)
      scores[first] = -std::numeric_limits<float>::infinity();
  };
  const std::size_t zero = std::min<std::size_t>(none + 1, scores.size());
  forbid(none, zero);
  if (tokens.empty()) {
    forbid(0, zero);
    if (latest_start) forbid(zero + *latest_start + 1, scores.size());
    return;
  }

  const bool at_end = tokens.size() > 1 && is_time(tokens.back()) && !is_time(tokens[tokens.size() - 2]);
  if (at_end) {
    forbid(0, eos);
  } else if (is_time(tokens.back())) {
    forbid(zero, scores.size());
  }
  // A segment may start when the last one ended, but it takes some time.
  forbid(zero, std::ranges::max(tokens) + (at_end ? 0 : 1));

  // The time is spread over many tokens, so their sum competes with the best other.
  const float best_other = std::ranges::max(scores.first(zero));
  float odds = 0;
  for (const float score : scores.subspan(zero)) odds += std::exp(score - best_other);
  if (odds > 1) forbid(0, zero);
}

Timestamps::Cut Timestamps::cut(std::span<const std::int32_t> tokens, int steps, bool sound_goes_on) const {
  std::size_t first = 0;  // The text of the last segment whose end is sure.
  std::size_t end = 0;
  for (std::size_t place = 1, text = 0; place < tokens.size(); ++place) {
    if (is_time(tokens[place - 1])) text = place;
    if (!is_time(tokens[place]) || text == place || text == 0) continue;
    const int step = step_of(tokens[place]);
    if (step == 0 || (sound_goes_on && step > steps - kUnsureSteps)) continue;
    first = text;
    end = place;
  }
  if (end == 0 || end + 1 == tokens.size()) return {tokens.size(), steps};

  // An overlap that starts earlier would take more than three windows for the sound of one.
  const int start = step_of(tokens[first - 1]);
  if (3 * start < steps) return {end + 1, step_of(tokens[end])};
  Cut cut{end, start, {none + 1}};
  cut.overlap.append_range(tokens.subspan(first, end - first));
  return cut;
}

}  // namespace tenon::host
