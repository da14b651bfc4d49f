#pragma once

#include <cstdint>
#include <initializer_list>

#include "runtime/simd.h"
#include "runtime/tenon.h"
#include "runtime/vector_math.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// Picks the first of the largest logits, leaving out the ids in `suppressed`, which ascend.
template <int kVocabulary>
tenon_status pick_greedy(const float* logits, std::initializer_list<std::int32_t> suppressed,
                         std::int32_t* token) {
  if (logits == nullptr || token == nullptr) return TENON_NULL_POINTER;
  const Tag<float> tag;
  float best = -kInfinity;
  bool invalid = false;
  std::int32_t choice = 0;
  const std::int32_t* skipped = suppressed.begin();
  for (int first = 0; first < kVocabulary; first += kLanes) {
    const auto x = first + kLanes <= kVocabulary
                       ? hn::LoadU(tag, logits + first)
                       : hn::LoadNOr(*Floats(-kInfinity), tag, logits + first, kVocabulary - first);
    if (hn::AllTrue(tag, hn::Le(x, *Floats(best)))) continue;  // A NaN fails this too.
    for (int id = first; id < smaller(first + kLanes, kVocabulary); ++id) {
      while (skipped != suppressed.end() && *skipped < id) ++skipped;
      if (skipped != suppressed.end() && *skipped == id) continue;
      invalid = invalid || !(logits[id] < kInfinity);
      if (logits[id] > best) {
        best = logits[id];
        choice = id;
      }
    }
  }
  if (invalid || best == -kInfinity) return TENON_NOT_FINITE;
  *token = choice;
  return TENON_OK;
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
