// The part of Highway's interface that the runtime uses, on Helium's four lanes, for which Highway has no
// target. With it every kernel and all generated code is vectorised as written. Narrower types lie in 32-bit
// lanes.
#pragma once

#include <arm_mve.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "runtime/cortex_m/dsp_ops.h"

namespace tenon::cortex_m::helium {

template <class T>
struct Simd {};

template <class T>
struct Vec4 {
  std::conditional_t<std::is_same_v<T, float>, float32x4_t,
                     std::conditional_t<std::is_same_v<T, std::int32_t>, int32x4_t, uint32x4_t>>
      raw;
  // Many instructions can take one operand from a core register, which spares the eight vector registers. g++
  // does not choose them, so a vector remembers the bits that it was set to. Both members vanish in
  // optimisation.
  bool is_number = false;
  float number = 0;
};

using F32 = Vec4<float>;
using I32 = Vec4<std::int32_t>;
using U32 = Vec4<std::uint32_t>;

struct Mask {
  mve_pred16_t raw;
};

template <class T, std::size_t>
using CappedTag = Simd<T>;
template <class T, class>
using Rebind = Simd<T>;

template <class T>
constexpr std::size_t MaxLanes(Simd<T> /*tag*/) {
  return 4;
}

template <class To, class From>
HWY_API Vec4<To> BitCast(Simd<To> /*tag*/, Vec4<From> x) {
  return {reinterpret_cast<decltype(Vec4<To>::raw)>(x.raw), x.is_number, x.number};
}

HWY_API F32 Set(Simd<float> /*tag*/, float value) { return {vdupq_n_f32(value), true, value}; }
HWY_API I32 Set(Simd<std::int32_t> /*tag*/, std::int32_t value) { return {vdupq_n_s32(value)}; }
HWY_API U32 Set(Simd<std::uint32_t> /*tag*/, std::uint32_t value) {
  return {vdupq_n_u32(value), true, __builtin_bit_cast(float, value)};
}
HWY_API F32 NaN(Simd<float> tag) { return Set(tag, __builtin_nanf("")); }

template <class T>
HWY_API Vec4<T> Zero(Simd<T> /*tag*/) {
  return Vec4<T>();
}

template <class Tag>
using Vec = decltype(Zero(Tag()));

template <class T>
HWY_API Vec4<T> Iota(Simd<T> tag, int first) {
  return {decltype(Vec4<T>::raw){0, 1, 2, 3} + Set(tag, static_cast<T>(first)).raw};
}

template <class T>
HWY_API T GetLane(Vec4<T> x) {
  return x.raw[0];
}

// Arithmetic

#define TENON_IS_NUMBER(x) (__builtin_constant_p((x).is_number) && (x).is_number)

HWY_API F32 Add(F32 a, F32 b) {
  if (TENON_IS_NUMBER(a)) return {vaddq_n_f32(b.raw, a.number)};
  return {TENON_IS_NUMBER(b) ? vaddq_n_f32(a.raw, b.number) : a.raw + b.raw};
}
HWY_API F32 Sub(F32 a, F32 b) { return {TENON_IS_NUMBER(b) ? vsubq_n_f32(a.raw, b.number) : a.raw - b.raw}; }
HWY_API F32 Mul(F32 a, F32 b) {
  if (TENON_IS_NUMBER(a)) return {vmulq_n_f32(b.raw, a.number)};
  return {TENON_IS_NUMBER(b) ? vmulq_n_f32(a.raw, b.number) : a.raw * b.raw};
}
HWY_API F32 MulAdd(F32 a, F32 b, F32 c) {
  if (TENON_IS_NUMBER(c) && TENON_IS_NUMBER(b)) return {vfmasq_n_f32(b.raw, a.raw, c.number)};
  if (TENON_IS_NUMBER(c)) return {vfmasq_n_f32(a.raw, b.raw, c.number)};
  return {TENON_IS_NUMBER(b) ? vfmaq_n_f32(c.raw, a.raw, b.number) : vfmaq_f32(c.raw, a.raw, b.raw)};
}

#undef TENON_IS_NUMBER

template <class V>
HWY_API V Add(V a, V b) {
  return {a.raw + b.raw};
}
template <class V>
HWY_API V Sub(V a, V b) {
  return {a.raw - b.raw};
}
template <class V>
HWY_API V Mul(V a, V b) {
  return {a.raw * b.raw};
}
template <class V>
HWY_API V And(V a, V b) {
  return {static_cast<decltype(V::raw)>(a.raw & b.raw)};
}
template <class V>
HWY_API V Xor(V a, V b) {
  return {a.raw ^ b.raw};
}
template <int kBits, class V>
HWY_API V ShiftLeft(V x) {
  return {x.raw << kBits};
}
template <int kBits, class V>
HWY_API V ShiftRight(V x) {
  return {x.raw >> kBits};
}
HWY_API U32 ShiftLeftSame(U32 x, int bits) { return {vshlq_r_u32(x.raw, bits)}; }
HWY_API U32 ShiftRightSame(U32 x, int bits) { return ShiftLeftSame(x, -bits); }

HWY_API F32 Neg(F32 x) { return {vnegq_f32(x.raw)}; }
HWY_API F32 Abs(F32 x) { return {vabsq_f32(x.raw)}; }
HWY_API F32 Floor(F32 x) { return {vrndmq_f32(x.raw)}; }
HWY_API F32 Round(F32 x) { return {vrndnq_f32(x.raw)}; }
HWY_API F32 Min(F32 a, F32 b) { return {vminnmq_f32(a.raw, b.raw)}; }
HWY_API F32 Max(F32 a, F32 b) { return {vmaxnmq_f32(a.raw, b.raw)}; }
HWY_API I32 Min(I32 a, I32 b) { return {vminq_s32(a.raw, b.raw)}; }
HWY_API I32 Max(I32 a, I32 b) { return {vmaxq_s32(a.raw, b.raw)}; }

template <class V>
HWY_API V Clamp(V x, V low, V high) {
  return Min(Max(x, low), high);
}

HWY_API F32 CopySign(F32 magnitude, F32 sign) {
  return {vreinterpretq_f32_u32(
      vsriq_n_u32(vreinterpretq_u32_f32(sign.raw), vreinterpretq_u32_f32(magnitude.raw) << 1, 1))};
}

/// Adds the products of the two int16 in each word.
HWY_API I32 AddPairProducts(U32 a, U32 b, I32 sums) {
  const int16x8_t left = vreinterpretq_s16_u32(a.raw);
  const int16x8_t right = vreinterpretq_s16_u32(b.raw);
  return {sums.raw + vmullbq_int_s16(left, right) + vmulltq_int_s16(left, right)};
}

// What Helium has no instruction for goes lane by lane.

HWY_API F32 Div(F32 a, F32 b) {
  register float32x4_t top asm("q0") = a.raw;  // Its lanes are the FPU's first four registers.
  register float32x4_t bottom asm("q1") = b.raw;
  asm("vdiv.f32 s0, s0, s4\n vdiv.f32 s1, s1, s5\n vdiv.f32 s2, s2, s6\n vdiv.f32 s3, s3, s7"
      : "+w"(top)
      : "w"(bottom));
  return {top};
}

template <class Function>
HWY_API F32 each_lane(F32 x, const Function& function) {
  const auto at = [&](int lane) { return function(dsp::F32(x.raw[lane])).raw; };
  return {float32x4_t{at(0), at(1), at(2), at(3)}};
}

HWY_API F32 Sqrt(F32 x) { return each_lane(x, dsp::Sqrt); }
HWY_API F32 Log(Simd<float> /*tag*/, F32 x) {
  return each_lane(x, [](dsp::F32 lane) { return dsp::CallLog(dsp::Sisd<float>(), lane); });
}
HWY_API F32 Tanh(Simd<float> /*tag*/, F32 x) {
  return each_lane(x, [](dsp::F32 lane) { return dsp::CallTanh(dsp::Sisd<float>(), lane); });
}
HWY_API F32 Sin(Simd<float> /*tag*/, F32 x) {
  return each_lane(x, [](dsp::F32 lane) { return dsp::CallSin(dsp::Sisd<float>(), lane); });
}
HWY_API F32 Cos(Simd<float> /*tag*/, F32 x) {
  return each_lane(x, [](dsp::F32 lane) { return dsp::CallCos(dsp::Sisd<float>(), lane); });
}

// Across lanes

HWY_API std::uint32_t ReduceSum(Simd<std::uint32_t> /*tag*/, U32 x) { return vaddvq_u32(x.raw); }
HWY_API float ReduceMax(Simd<float> /*tag*/, F32 x) { return vmaxnmvq_f32(-__builtin_huge_valf(), x.raw); }
HWY_API I32 MaxOfLanes(Simd<std::int32_t> tag, I32 x) { return Set(tag, vmaxvq_s32(INT32_MIN, x.raw)); }

HWY_API F32 Reverse2(Simd<float> /*tag*/, F32 x) { return {vrev64q_f32(x.raw)}; }
HWY_API F32 Shuffle1032(F32 x) {
  float32x4_t swapped;
  asm("vmov.f64 %e0, %f1\n vmov.f64 %f0, %e1" : "=&w"(swapped) : "w"(x.raw));
  return {swapped};
}
HWY_API float ReduceSum(Simd<float> tag, F32 x) {
  const F32 pairs = Add(x, Reverse2(tag, x));
  return pairs.raw[0] + pairs.raw[2];
}

// Masks

/// g++ 12 crashes when it folds a comparison of constants.
template <class V>
HWY_API auto opaque(V x) {
  asm("" : "+w"(x.raw));
  return x.raw;
}

// Helium's "less" holds for NaN, and its "greater" does not.
HWY_API Mask Gt(F32 a, F32 b) { return {vcmpgtq_f32(opaque(a), b.raw)}; }
HWY_API Mask Ge(F32 a, F32 b) { return {vcmpgeq_f32(opaque(a), b.raw)}; }
HWY_API Mask Gt(I32 a, I32 b) { return {vcmpgtq_s32(opaque(a), b.raw)}; }
HWY_API Mask Ge(I32 a, I32 b) { return {vcmpgeq_s32(opaque(a), b.raw)}; }
HWY_API Mask Eq(F32 a, F32 b) { return {vcmpeqq_f32(opaque(a), b.raw)}; }
HWY_API Mask Ne(F32 a, F32 b) { return {vcmpneq_f32(opaque(a), b.raw)}; }
template <class V>
HWY_API Mask Lt(V a, V b) {
  return Gt(b, a);
}
template <class V>
HWY_API Mask Le(V a, V b) {
  return Ge(b, a);
}
HWY_API Mask TestBit(I32 x, I32 bit) { return {vcmpneq_n_s32(opaque(And(x, bit)), 0)}; }
HWY_API Mask IsNaN(F32 x) { return Ne(x, x); }
HWY_API Mask IsFinite(F32 x) { return Lt(Abs(x), Set(Simd<float>(), __builtin_huge_valf())); }

HWY_API Mask FirstN(Simd<float> /*tag*/, std::size_t count) { return {vctp32q(count)}; }
HWY_API Mask RebindMask(Simd<float> /*tag*/, Mask mask) { return mask; }
HWY_API bool AllTrue(Simd<float> /*tag*/, Mask mask) { return mask.raw == 0xffff; }
HWY_API F32 IfThenElse(Mask mask, F32 yes, F32 no) { return {vpselq_f32(yes.raw, no.raw, mask.raw)}; }
HWY_API F32 IfThenElseZero(Mask mask, F32 yes) { return IfThenElse(mask, yes, Zero(Simd<float>())); }

// Conversions

HWY_API F32 ConvertTo(Simd<float> /*tag*/, I32 x) { return {vcvtq_f32_s32(x.raw)}; }
HWY_API I32 ConvertTo(Simd<std::int32_t> /*tag*/, F32 x) { return {vcvtq_s32_f32(x.raw)}; }
HWY_API U32 ConvertTo(Simd<std::uint32_t> /*tag*/, F32 x) { return {vcvtq_u32_f32(x.raw)}; }
HWY_API I32 NearestInt(F32 x) { return {vcvtnq_s32_f32(x.raw)}; }

/// The bits above a narrow type's are never read.
template <class T>
HWY_API Vec4<T> TruncateTo(Simd<T> /*tag*/, U32 x) {
  return {x.raw};
}

template <class T>
HWY_API Vec4<T> DemoteTo(Simd<T> tag, I32 x) {
  const Simd<std::int32_t> ints;
  return BitCast(tag, Clamp(x, Set(ints, hwy::LimitsMin<T>()), Set(ints, hwy::LimitsMax<T>())));
}

/// To the nearest, and of two to the even one. Helium's own NaN has no low bits that could carry.
HWY_API Vec4<hwy::bfloat16_t> DemoteTo(Simd<hwy::bfloat16_t> /*tag*/, F32 x) {
  const uint32x4_t bits = vreinterpretq_u32_f32(vmaxnmq_f32(x.raw, x.raw));
  return {vaddq_n_u32(bits + ((bits << 15) >> 31), 0x7fff) >> 16};
}

HWY_API F32 PromoteTo(Simd<float> tag, Vec4<hwy::bfloat16_t> x) { return BitCast(tag, ShiftLeft<16>(x)); }
HWY_API F32 PromoteTo(Simd<float> /*tag*/, Vec4<hwy::float16_t> x) {
  return {vcvtbq_f32_f16(vreinterpretq_f16_u32(x.raw))};
}

// Memory. Addresses are multiples of the element's size.

// Unlike the intrinsics, this type tells the compiler that a store changes only floats.
using FloatsInMemory [[gnu::vector_size(16), gnu::aligned(4)]] = float;

HWY_API F32 LoadU(Simd<float> /*tag*/, const float* from) {
  return {*reinterpret_cast<const FloatsInMemory*>(from)};
}
HWY_API void StoreU(F32 x, Simd<float> /*tag*/, float* to) { *reinterpret_cast<FloatsInMemory*>(to) = x.raw; }
HWY_API U32 LoadU(Simd<std::uint32_t> /*tag*/, const std::uint32_t* from) { return {vldrwq_u32(from)}; }

HWY_API F32 LoadN(Simd<float> /*tag*/, const float* from, std::size_t count) {
  return {vldrwq_z_f32(from, vctp32q(count))};
}
HWY_API F32 LoadNOr(F32 other, Simd<float> tag, const float* from, std::size_t count) {
  return IfThenElse(FirstN(tag, count), LoadN(tag, from, count), other);
}

template <class T>
HWY_API void StoreU(Vec4<T> x, Simd<T> /*tag*/, T* to) {
  const uint32x4_t bits = BitCast(Simd<std::uint32_t>(), x).raw;
  if constexpr (sizeof(T) == 4) vstrwq_u32(reinterpret_cast<std::uint32_t*>(to), bits);
  if constexpr (sizeof(T) == 2) vstrhq_u32(reinterpret_cast<std::uint16_t*>(to), bits);
  if constexpr (sizeof(T) == 1) vstrbq_u32(reinterpret_cast<std::uint8_t*>(to), bits);
}

template <class T>
HWY_API void StoreN(Vec4<T> x, Simd<T> tag, T* to, std::size_t count) {
  if (count >= 4) return StoreU(x, tag, to);
  T lanes[4];
  StoreU(x, tag, lanes);
  __builtin_memcpy(to, lanes, count * sizeof(T));
}

HWY_API F32 GatherIndexN(Simd<float> /*tag*/, const float* from, I32 index, std::size_t count) {
  float32x4_t lanes{};
  for (std::size_t lane = 0; lane < count; ++lane) lanes[lane] = from[index.raw[lane]];
  return {lanes};
}
HWY_API F32 GatherIndex(Simd<float> tag, const float* from, I32 index) {
  return GatherIndexN(tag, from, index, 4);
}

HWY_API void ScatterIndexN(F32 x, Simd<float> /*tag*/, float* to, I32 index, std::size_t count) {
  for (std::size_t lane = 0; lane < count; ++lane) to[index.raw[lane]] = x.raw[lane];
}

/// `table[index]` in each lane.
HWY_API U32 GatherBytes(const std::uint8_t* table, U32 index) {
  return {vldrbq_gather_offset_u32(table, index.raw)};
}

}  // namespace tenon::cortex_m::helium
