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
  const auto scan = [&](int first, int end) {
    for (; first < end; first += kLanes) {
      const auto x = first + kLanes <= end
                         ? hn::LoadU(tag, logits + first)
                         : hn::LoadNOr(*Floats(-kInfinity), tag, logits + first, end - first);
      if (hn::AllTrue(tag, hn::Le(x, *Floats(best)))) continue;  // A NaN fails this too.
      for (int id = first; id < smaller(first + kLanes, end); ++id) {
        invalid = invalid || !(logits[id] < kInfinity);
        if (logits[id] > best) {
          best = logits[id];
          choice = id;
        }
      }
    }
  };
  int next = 0;
  for (const std::int32_t id : suppressed) {
    scan(next, id);
    next = id + 1;
  }
  scan(next, kVocabulary);
  if (invalid || best == -kInfinity) return TENON_NOT_FINITE;
  *token = choice;
  return TENON_OK;
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
