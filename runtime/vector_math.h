// The language's scalar functions and reductions, for vectors and for single floats. None needs libm.
#pragma once

#include <cstdint>

#include "runtime/simd.h"

namespace tenon::rt::inline HWY_NAMESPACE {

inline constexpr float kInfinity = __builtin_huge_valf();

TENON_INLINE float first_lane(Floats x) { return hn::GetLane(*x); }
TENON_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return hn::MulAdd(*a, *b, *c); }

/// `result`, for a function that would turn a NaN into a number.
TENON_INLINE Floats unless_nan(Floats x, Floats result) { return hn::IfThenElse(hn::IsNaN(*x), *x, *result); }

// A NaN on either side stays, or a ReLU would turn a bad input into a plausible output.
TENON_INLINE Floats min(Floats a, Floats b) { return unless_nan(b, hn::IfThenElse(hn::Lt(*b, *a), *b, *a)); }
TENON_INLINE Floats max(Floats a, Floats b) { return unless_nan(b, hn::IfThenElse(hn::Lt(*a, *b), *b, *a)); }
TENON_INLINE Floats abs(Floats x) { return hn::Abs(*x); }
TENON_INLINE Floats floor(Floats x) { return hn::Floor(*x); }
TENON_INLINE Floats sqrt(Floats x) { return hn::Sqrt(*x); }
TENON_INLINE Floats less(Floats a, Floats b) { return hn::IfThenElseZero(hn::Lt(*a, *b), *Floats(1)); }
TENON_INLINE Floats less_equal(Floats a, Floats b) { return hn::IfThenElseZero(hn::Le(*a, *b), *Floats(1)); }
/// Not by `Ne`, which is false of a NaN on some targets and true on others.
TENON_INLINE Floats where(Floats condition, Floats a, Floats b) {
  return hn::IfThenElse(hn::Eq(*condition, *Floats(0)), *b, *a);
}

inline constexpr float kLog2OfE = 1.442695041F;

/// exp(x) / 2^twos, where that is near 1.
TENON_INLINE Floats exp_of_rest(Floats x, Floats twos) {
  const Floats rest =
      multiply_add(twos, 2.12194440e-4F, multiply_add(twos, -0.693359375F, x));  // ln 2, in two parts.
  // A minimax fit on [-ln 2 / 2, ln 2 / 2], within 1e-7.
  Floats series = multiply_add(rest, 0.00829030814F, 0.0418979644F);
  series = multiply_add(series, rest, 0.166676365F);
  series = multiply_add(series, rest, 0.499991493F);
  return multiply_add(multiply_add(series, rest, 0.999999707F), rest, 1);
}

// Highway leaves results undefined outside each function's range. These give what IEEE 754 does.
TENON_INLINE Floats exp(Floats x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // Here one instruction scales by any power of two, which halves the work. Min and Max pass on a second NaN.
  const Floats bounded = hn::Min(*Floats(89), hn::Max(*Floats(-104), *x));
  const Floats twos = hn::Round(*(bounded * kLog2OfE));
  return hn::MulByFloorPow2(*exp_of_rest(bounded, twos), *twos);
#elif TENON_CORTEX_M
  // Highway's scalar code spends most of its time on signs and limits. Tiny results become 0 here.
  const Floats bounded = hn::IfThenElse(hn::Lt(*x, *Floats(-87.4F)), *Floats(-87.4F), *x);
  const Ints twos = hn::Min(hn::NearestInt(*(bounded * kLog2OfE)), *Ints(128));
  const Floats half_power = Ints(hn::ShiftLeft<23>(*(twos + 126))).as<float>();  // 2^128 is no float.
  const Floats series = exp_of_rest(bounded, hn::ConvertTo(Tag<float>(), *twos));
  return (series + series) * half_power;
#else
  constexpr float kOverflowsAt = 88.7228F;
  return hn::IfThenElse(hn::Lt(*x, *Floats(kOverflowsAt)), hn::Exp(Tag<float>(), *x), *(x * kInfinity));
#endif
}

/// exp of a number that is not positive, within 1e-4 of itself.
TENON_INLINE Floats rough_decay(Floats x) {
#if TENON_CORTEX_M
  // The logarithm in fixed point lies as a float's exponent does. The conversion gives 0 for all that is too
  // small.
  constexpr float kOne = 1 << 23;
  const Words fixed = hn::ConvertTo(Tag<std::uint32_t>(), *multiply_add(x, kLog2OfE * kOne, 127 * kOne));
  const Words fraction = fixed & 0x7fffffU;
  const Floats rest = hn::ConvertTo(Tag<float>(), *fraction.as<std::int32_t>());
  // A minimax fit of 2^rest on [0, 1].
  const Floats series = multiply_add(rest, 0.07706704F / kOne / kOne / kOne, 0.22764499F / kOne / kOne);
  return unless_nan(x, multiply_add(multiply_add(series, rest, 0.69511679F / kOne), rest, 1) *
                           (fixed - fraction).as<float>());
#elif HWY_TARGET > HWY_AVX3
  return unless_nan(x, hn::FastExpMinusOrZero(Tag<float>(), *x));
#else
  return exp(x);
#endif
}

inline Floats log(Floats x) {
  const auto edge =
      hn::IfThenElse(hn::Eq(*x, *Floats(0)), *Floats(-kInfinity), *sqrt(x));  // NaN or infinity.
  return hn::IfThenElse(hn::And(hn::Gt(*x, *Floats(0)), hn::IsFinite(*x)), hn::Log(Tag<float>(), *x), edge);
}

inline Floats tanh(Floats x) { return unless_nan(x, hn::Tanh(Tag<float>(), *x)); }

/// Far out, Highway's sines are wrong, so they become NaN. It promises 39,000; a test holds the rest of the
/// range. `angle` stays within it.
TENON_INLINE Floats if_reducible(Floats x, Floats result) {
  constexpr float kLimit = HWY_NATIVE_FMA ? 1'048'576 : 39'000;
  return hn::IfThenElse(hn::Le(*abs(x), *Floats(kLimit)), *result, hn::NaN(Tag<float>()));
}
inline Floats sin(Floats x) { return if_reducible(x, hn::Sin(Tag<float>(), *x)); }
inline Floats cos(Floats x) { return if_reducible(x, hn::Cos(Tag<float>(), *x)); }

/// Abramowitz and Stegun's formula 7.1.26, within 1.5e-7 before rounding.
TENON_INLINE Floats erf(Floats x) {
  const Floats t = 1 / multiply_add(abs(x), 0.3275911F, 1);
  Floats series = 1.061405429F;
  series = multiply_add(series, t, -1.453152027F);
  series = multiply_add(series, t, 1.421413741F);
  series = multiply_add(series, t, -0.284496736F);
  series = multiply_add(series, t, 0.254829592F);
  return hn::CopySign(*(1 - series * t * exp(-x * x)), *x);
}

/// Position times frequency. At first it is the plain product, rounded as other frameworks round it. That
/// grows coarse and would leave the range of `sin`, so later it is a fraction of a turn in 32-bit fixed
/// point, which wraps without error: two tokens a given distance apart always differ by the same angle.
TENON_INLINE Floats angle(std::int64_t position, Floats frequency) {
  constexpr float kTurn = 6.283185307F;
  constexpr float kFixedOne = 4'294'967'296.0F;
  if (position < kPlainAnglePositions) {
    return frequency * static_cast<float>(static_cast<std::int32_t>(position));
  }
  const Floats turns = frequency * (1 / kTurn);
  const Ints step = hn::NearestInt(*((turns - hn::Round(*turns)) * kFixedOne));
  const Words phase = step.as<std::uint32_t>() * static_cast<std::uint32_t>(position);
  return Floats(hn::ConvertTo(Tag<float>(), *phase.as<std::int32_t>())) * (kTurn / kFixedOne);
}

inline float min(float a, float b) { return __builtin_isnan(b) != 0 ? b : smaller(b, a); }
inline float max(float a, float b) { return __builtin_isnan(b) != 0 ? b : larger(a, b); }
inline float less(float a, float b) { return a < b ? 1.0F : 0.0F; }
inline float less_equal(float a, float b) { return a <= b ? 1.0F : 0.0F; }
inline float where(float condition, float a, float b) { return condition != 0 ? a : b; }
inline float abs(float x) { return __builtin_fabsf(x); }
inline float floor(float x) { return first_lane(floor(Floats(x))); }
inline float sqrt(float x) { return first_lane(sqrt(Floats(x))); }
TENON_SHARED inline float exp(float x) { return first_lane(exp(Floats(x))); }
inline float log(float x) { return first_lane(log(Floats(x))); }
inline float tanh(float x) { return first_lane(tanh(Floats(x))); }
inline float erf(float x) { return first_lane(erf(Floats(x))); }
inline float sin(float x) { return first_lane(sin(Floats(x))); }
inline float cos(float x) { return first_lane(cos(Floats(x))); }
inline float angle(std::int64_t position, float frequency) {
  return first_lane(angle(position, Floats(frequency)));
}

/// Without the library call that 32-bit targets need for a 64-bit integer.
inline float to_float(std::int64_t position) {
  constexpr float kHighUnit = 4'294'967'296.0F;
  return (static_cast<float>(static_cast<std::int32_t>(position >> 32)) * kHighUnit) +
         static_cast<float>(static_cast<std::uint32_t>(position));
}

template <class Integer>
  requires(sizeof(Integer) < sizeof(std::int64_t))
float to_float(Integer count) {
  return static_cast<float>(count);
}

struct Sum {
  static constexpr float kNeutral = 0;
  static TENON_INLINE auto join(auto a, auto b) { return a + b; }
  static TENON_INLINE float across(Floats x) { return hn::ReduceSum(Tag<float>(), *x); }
};

struct Max {
  static constexpr float kNeutral = -kInfinity;
  static TENON_INLINE auto join(auto a, auto b) { return max(a, b); }
  static TENON_INLINE float across(Floats x) {
    return hn::AllTrue(Tag<float>(), hn::Eq(*x, *x)) ? hn::ReduceMax(Tag<float>(), *x) : __builtin_nanf("");
  }
};

/// Reduces `term(lanes)` over [0, kExtent) to one float.
template <class Reduction, int kExtent, class Term>
TENON_INLINE float reduce_lanes(const Term& term) {
  constexpr int kPaired = kExtent / (2 * kLanes) * (2 * kLanes);  // Two chains hide an addition's latency.
  Floats even = Reduction::kNeutral;
  Floats odd = Reduction::kNeutral;
  for (int first = 0; first < kPaired; first += 2 * kLanes) {
    even = Reduction::join(even, Floats(term(Lanes{first})));
    odd = Reduction::join(odd, Floats(term(Lanes{first + kLanes})));
  }
  for_lanes<kExtent - kPaired>([&]<int kCount>(Lanes<kCount> i) {
    const Floats value = term(Lanes<kCount>{kPaired + i.first});
    even = Reduction::join(
        even, Floats(hn::IfThenElse(hn::FirstN(Tag<float>(), kCount), *value, *Floats(Reduction::kNeutral))));
  });
  return Reduction::across(Reduction::join(even, odd));
}

/// Reduces `term(index)` over [0, count), lane by lane. `count` is positive.
template <class Reduction, class Term>
TENON_INLINE auto reduce_each(int count, const Term& term) {
  auto result = term(0);
  for (int index = 1; index < count; ++index) result = Reduction::join(result, term(index));
  return result;
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
