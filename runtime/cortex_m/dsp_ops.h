// Highway's scalar target, with the operations replaced that a Cortex-M's FPU or DSP extension does in one or
// two instructions. A name that is declared here hides Highway's, and a function wins over its templates.
#pragma once

#include <arm_acle.h>

#include <cstdint>

#include "runtime/highway.h"

namespace tenon::cortex_m::dsp {

using namespace hwy::HWY_NAMESPACE;
using hwy::HWY_NAMESPACE::ConvertTo;
using hwy::HWY_NAMESPACE::DemoteTo;
using hwy::HWY_NAMESPACE::LoadU;
using hwy::HWY_NAMESPACE::Max;
using hwy::HWY_NAMESPACE::Min;
using hwy::HWY_NAMESPACE::StoreU;

using F32 = Vec1<float>;
using I32 = Vec1<std::int32_t>;
using U32 = Vec1<std::uint32_t>;

// Highway copies bytes, which g++ does through an integer register.
HWY_API F32 LoadU(Sisd<float> /*tag*/, const float* from) { return F32(*from); }
HWY_API void StoreU(F32 x, Sisd<float> /*tag*/, float* to) { *to = x.raw; }

// For its builtin, clang would call the library.
HWY_API F32 MulAdd(F32 a, F32 b, F32 c) {
  asm("vfma.f32 %0, %1, %2" : "+t"(c.raw) : "t"(a.raw), "t"(b.raw));
  return c;
}

HWY_API F32 Neg(F32 x) { return F32(-x.raw); }
HWY_API F32 Abs(F32 x) { return F32(__builtin_fabsf(x.raw)); }

// As on x86, these give their second operand if either is NaN.
HWY_API F32 Min(F32 a, F32 b) { return F32(a.raw < b.raw ? a.raw : b.raw); }
HWY_API F32 Max(F32 a, F32 b) { return F32(a.raw > b.raw ? a.raw : b.raw); }

// Unless it may ignore errno, a compiler calls the library for negative numbers.
HWY_API F32 Sqrt(F32 x) {
  asm("vsqrt.f32 %0, %0" : "+t"(x.raw));
  return x;
}

// The processor's conversions saturate, where C++ leaves the result undefined.
HWY_API I32 NearestInt(F32 x) {
  asm("vcvtr.s32.f32 %0, %0" : "+t"(x.raw));
  return I32(__builtin_bit_cast(std::int32_t, x.raw));
}
HWY_API I32 ConvertTo(Sisd<std::int32_t> /*tag*/, F32 x) {
  asm("vcvt.s32.f32 %0, %0" : "+t"(x.raw));
  return I32(__builtin_bit_cast(std::int32_t, x.raw));
}
HWY_API U32 ConvertTo(Sisd<std::uint32_t> /*tag*/, F32 x) {
  asm("vcvt.u32.f32 %0, %0" : "+t"(x.raw));
  return U32(__builtin_bit_cast(std::uint32_t, x.raw));
}

// Highway's own need doubles when they are optimised for size.
HWY_API F32 Round(F32 x) {
  constexpr float kAllWhole = 1 << 23;
  return Abs(x).raw < kAllWhole ? F32(static_cast<float>(NearestInt(x).raw)) : x;
}
HWY_API F32 Floor(F32 x) {
  const F32 nearest = Round(x);
  return nearest.raw > x.raw ? F32(nearest.raw - 1) : nearest;
}

HWY_API Vec1<std::int16_t> DemoteTo(Sisd<std::int16_t> /*tag*/, I32 x) {
  return Vec1<std::int16_t>(static_cast<std::int16_t>(__ssat(x.raw, 16)));
}

/// Adds the products of the two int16 in each word.
HWY_API I32 AddPairProducts(U32 a, U32 b, I32 sums) {
  return I32(__smlad(static_cast<int16x2_t>(a.raw), static_cast<int16x2_t>(b.raw), sums.raw));
}

/// `table[index]`.
HWY_API U32 GatherBytes(const std::uint8_t* table, U32 index) { return U32(table[index.raw]); }

}  // namespace tenon::cortex_m::dsp
