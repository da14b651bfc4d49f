// The passes over a row of logits that a generated model lends to the decoding library.
#pragma once

#include <cstdint>

#include "runtime/decoding/decoder.h"
#include "runtime/greedy.h"
#include "runtime/simd.h"
#include "runtime/vector_math.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// Sums `term(x, first, lanes)` over the vectors of `values`. Lanes past the end hold a NaN, which no
/// comparison selects. It adds in runs, or a large first term would swallow a long tail of small ones.
template <class Term>
TENON_INLINE float sum_vectors(const float* values, int count, const Term& term) {
  constexpr int kRun = 32 * kLanes;
  const Tag<float> tag;
  const int whole = count - (count % kLanes);
  Floats total = 0.0F;
  for (int first = 0; first < whole;) {
    Floats run = 0.0F;
    for (const int end = smaller(first + kRun, whole); first < end; first += kLanes) {
      run = run + term(Floats(hn::LoadU(tag, values + first)), first, kLanes);
    }
    total = total + run;
  }
  if (whole < count) {
    const Floats tail = hn::LoadNOr(hn::NaN(tag), tag, values + whole, count - whole);
    total = total + term(tail, whole, count - whole);
  }
  return Sum::across(total);
}

TENON_INLINE void store_first(Floats x, float* to, int lanes) {
  if (lanes == kLanes) return hn::StoreU(*x, Tag<float>(), to);
  hn::StoreN(*x, Tag<float>(), to, lanes);
}

// These are templates so that a model which does not generate spends no time compiling them.
template <int kVocabulary>
struct RowPasses {
  static tenon_status largest(const float* row, std::int32_t* id) {
    return pick_greedy<kVocabulary>(row, {}, id);
  }

  static void add(float* values, std::int32_t count, float amount) {
    sum_vectors(values, count, [&](Floats x, int first, int lanes) __attribute__((always_inline)) {
      store_first(x + amount, values + first, lanes);
      return Floats(0.0F);
    });
  }

  static float exponentiate(const float* values, std::int32_t count, float peak, float scale, float cut,
                            float* to) {
    return sum_vectors(values, count, [=](Floats x, int first, int lanes) __attribute__((always_inline)) {
      Floats weight = 0.0F;
      if (!hn::AllTrue(Tag<float>(), hn::Lt(*x, *Floats(cut)))) {  // After top-k, few vectors need more.
        const auto kept = hn::Ge(*x, *Floats(cut));
        weight = hn::IfThenElseZero(kept, *exp(Floats(hn::IfThenElseZero(kept, *((x - peak) * scale)))));
      }
      store_first(weight, to + first, lanes);
      return weight;
    });
  }

  static tenon_tally tally(const float* values, std::int32_t count, float cut) {
    Floats found = 0.0F;
    const float sum = sum_vectors(values, count, [&](Floats x, int, int) __attribute__((always_inline)) {
      found = found + less_equal(Floats(cut), x);
      return Floats(hn::IfThenElseZero(hn::Le(*Floats(cut), *x), *x));
    });
    return {static_cast<std::int32_t>(Sum::across(found)), sum};
  }

  static tenon_tally keep(const float* values, std::int32_t count, float low, float high, float* to) {
    const float* const start = to;
// Helium cannot compress, and in a debug build Highway's way needs its library.
#if HWY_TARGET == HWY_SCALAR || HWY_IS_DEBUG_BUILD
    float sum = 0;
    for (const float* value = values; value < values + count; ++value) {
      if (*value > low && *value < high) sum += * to++ = *value;
    }
#else
    const float sum = sum_vectors(values, count, [&](Floats x, int, int) __attribute__((always_inline)) {
      const auto kept = hn::And(hn::Gt(*x, *Floats(low)), hn::Lt(*x, *Floats(high)));
      to += hn::CompressStore(*x, kept, Tag<float>(), to);
      return Floats(hn::IfThenElseZero(kept, *x));
    });
#endif
    return {static_cast<std::int32_t>(to - start), sum};
  }

  static float log(float value) { return first_lane(hn::Log(Tag<float>(), *Floats(value))); }

  static tenon_row_passes all() { return {largest, add, exponentiate, tally, keep, log}; }
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
