// The innermost step for each format: sums += a word of weights x a word of input, in every lane.
#pragma once

#include <cstdint>
#include <type_traits>

#include "runtime/layout.h"
#include "runtime/simd.h"
#include "runtime/vector_math.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// A format's product has:
///   Sums                 the type that it accumulates in
///   kSteps               words of input that one word of weights meets
///   weights(word, step)  what meets the input's word number `step`
///   add(sums, w, input)  the product itself
///   put(row, i, x)       for float formats, stores inputs in the form that `add` reads
template <Format kFormat>
struct Product;

template <>
struct Product<Format::kF32> {
  using Sums = Floats;
  static constexpr int kSteps = 1;
  static TENON_INLINE Words weights(Words word, int /*step*/) { return word; }
  static TENON_INLINE Sums add(Sums sums, Words w, Words input) {
    return multiply_add(w.as<float>(), input.as<float>(), sums);
  }
  static TENON_INLINE void put(std::uint8_t* row, int first, Floats x) {
    store(reinterpret_cast<float*>(row), Lanes{first}, x);
  }
};

template <>
struct Product<Format::kWideBf16> : Product<Format::kF32> {
  static constexpr int kSteps = 2;
  static TENON_INLINE Words weights(Words word, int step) {
    return step == 0 ? Words(hn::ShiftLeft<16>(*word)) : word & 0xffff0000U;
  }
};

template <>
struct Product<Format::kWideF16> : Product<Format::kF32> {
  static constexpr int kSteps = 2;
  static TENON_INLINE Words weights(Words word, int step) {
    const auto half =
        hn::TruncateTo(NarrowTag<std::uint16_t>(), step == 0 ? *word : hn::ShiftRight<16>(*word));
    return Floats(hn::PromoteTo(Tag<float>(), hn::BitCast(NarrowTag<hwy::float16_t>(), half)))
        .as<std::uint32_t>();
  }
};

TENON_INLINE auto to_bf16(Floats x) { return hn::DemoteTo(NarrowTag<hwy::bfloat16_t>(), *x); }

#if !TENON_CORTEX_M
/// Adds each lane's two products, on targets where that is one instruction.
template <class Half, class Total>
TENON_INLINE Vector<Total> add_pairs(Vector<Total> sums, Words w, Words input) {
  auto odd = hn::Zero(Tag<Total>());
  const auto even = hn::ReorderWidenMulAccumulate(Tag<Total>(), hn::BitCast(Tag<Half>(), *w),
                                                  hn::BitCast(Tag<Half>(), *input), *sums, odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}
#endif

#if HWY_NATIVE_DOT_BF16
template <>
struct Product<Format::kBf16> : Product<Format::kF32> {
  static TENON_INLINE Sums add(Sums sums, Words w, Words input) {
    return add_pairs<hwy::bfloat16_t>(sums, w, input);
  }
  static TENON_INLINE void put(std::uint8_t* row, int first, Floats x) {
    hn::StoreU(to_bf16(x), NarrowTag<hwy::bfloat16_t>(), reinterpret_cast<hwy::bfloat16_t*>(row) + first);
  }
};
#elif TENON_CORTEX_M
/// Rounding the input as well would only cost time.
template <>
struct Product<Format::kBf16> : Product<Format::kWideBf16> {};
#else
template <>
struct Product<Format::kBf16> : Product<Format::kWideBf16> {
  static TENON_INLINE void put(std::uint8_t* row, int first, Floats x) {
    Product<Format::kF32>::put(row, first, hn::PromoteTo(Tag<float>(), to_bf16(x)));
  }
};
#endif

/// The sum of the products of the `Weight` and `Input` integers that two words hold.
template <class Weight, class Input>
TENON_INLINE std::int32_t scalar_product(Words w, Words input) {
  std::int32_t sum = 0;
  TENON_UNROLL
  for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Weight)) {
    sum += static_cast<Weight>(hn::GetLane(*w) >> shift) * static_cast<Input>(hn::GetLane(*input) >> shift);
  }
  return sum;
}

template <>
struct Product<Format::kInt16> {
  using Sums = Ints;
  static constexpr int kSteps = 1;
  static TENON_INLINE Words weights(Words word, int /*step*/) { return word; }
  static TENON_INLINE Sums add(Sums sums, Words w, Words input) {
#if TENON_CORTEX_M
    return hn::AddPairProducts(*w, *input, *sums);
#elif HWY_TARGET == HWY_SCALAR
    return sums + scalar_product<std::int16_t, std::int16_t>(w, input);
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    return add_pairs<std::int16_t>(sums, w, input);
#else
    const Tag<std::int16_t> halves;
    return sums +
           hn::WidenMulPairwiseAdd(Tag<std::int32_t>(), hn::BitCast(halves, *w), hn::BitCast(halves, *input));
#endif
  }
};

/// Each byte becomes the high half of an int16: first the even ones, then the odd ones.
template <>
struct Product<Format::kByteKeys> : Product<Format::kInt16> {
  static constexpr int kSteps = 2;
  static TENON_INLINE Words weights(Words word, int step) {
    return (step == 0 ? Words(hn::ShiftLeft<8>(*word)) : word) & 0xff00ff00U;
  }
};

template <>
struct Product<Format::kByteValues> : Product<Format::kF32> {
  static constexpr int kSteps = 4;
  static TENON_INLINE Words weights(Words word, int step) {
    const Ints high = Words(hn::ShiftLeftSame(*word, 24 - (8 * step))).as<std::int32_t>();
    return Floats(hn::ConvertTo(Tag<float>(), hn::ShiftRight<24>(*high))).as<std::uint32_t>();
  }
};

#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL && HWY_TARGET <= HWY_SSSE3
/// Whether int4 codes meet the input as they are, and not as the int8 weights that they stand for.
inline constexpr bool kMultipliesCodes = true;

/// The products of a run's codes fit 16 bits, which halves the multiplications. Its grid is applied to the
/// sum.
template <>
struct Product<Format::kInt4> : Product<Format::kInt16> {
  static constexpr bool kNeedsOffset = false;
  static TENON_INLINE Words add_codes(Words halves, Words codes, Words input) {
    const Tag<std::int16_t> tag;
    const auto pairs = hn::SatWidenMulPairwiseAdd(tag, hn::BitCast(Tag<std::uint8_t>(), *codes),
                                                  hn::BitCast(Tag<std::int8_t>(), *input));
    return hn::BitCast(Tag<std::uint32_t>(), hn::Add(hn::BitCast(tag, *halves), pairs));
  }
};

/// Without a four-way product, pairs of bytes are multiplied into 16 bits, which whole unsigned weights would
/// saturate. Magnitudes of at most 127 do not, so the input takes the weights' signs. All rows share the
/// magnitudes.
template <>
struct Product<Format::kInt8> : Product<Format::kInt16> {
  static constexpr bool kNeedsOffset = false;
  static TENON_INLINE Words weights(Words word, int /*step*/) { return hn::Xor(*word, *Words(0x80808080U)); }
  static TENON_INLINE Sums add(Sums sums, Words w, Words input) {
    const auto weights = hn::BitCast(Tag<std::int8_t>(), *w);
    const auto signed_input =
        hn::IfNegativeThenNegOrUndefIfZero(weights, hn::BitCast(Tag<std::int8_t>(), *input));
    const auto pairs = hn::SatWidenMulPairwiseAdd(
        Tag<std::int16_t>(), hn::BitCast(Tag<std::uint8_t>(), hn::Abs(weights)), signed_input);
    return sums + hn::WidenMulPairwiseAdd(Tag<std::int32_t>(), pairs, hn::Set(Tag<std::int16_t>(), 1));
  }
};
#elif TENON_CORTEX_M
// These have tiles of their own, in runtime/cortex_m.
inline constexpr bool kMultipliesCodes = true;
template <>
struct Product<Format::kInt8> : Product<Format::kInt16> {};
template <>
struct Product<Format::kInt4> : Product<Format::kInt16> {};
#else
inline constexpr bool kMultipliesCodes = false;

template <>
struct Product<Format::kInt8> : Product<Format::kInt16> {
  /// Whether sums start from the GroupScale's offset. AArch64 is fastest on bytes of one signedness.
  static constexpr bool kNeedsOffset = !HWY_ARCH_ARM_A64;
  using Byte = std::conditional_t<kNeedsOffset, std::uint8_t, std::int8_t>;

  static TENON_INLINE Words weights(Words word, int /*step*/) {
    return kNeedsOffset ? word : Words(hn::Xor(*word, *Words(0x80808080U)));
  }
  static TENON_INLINE Sums add(Sums sums, Words w, Words input) {
#if HWY_TARGET == HWY_SCALAR
    return sums + scalar_product<Byte, std::int8_t>(w, input);
#else
    return hn::SumOfMulQuadAccumulate(Tag<std::int32_t>(), hn::BitCast(Tag<Byte>(), *w),
                                      hn::BitCast(Tag<std::int8_t>(), *input), *sums);
#endif
  }
};
#endif

/// Turns int4 codes into the bytes that the int8 product reads, for one run of inputs.
class Int4Grid {
 public:
  Int4Grid() = default;

  /// `picks` is the word of picks before the run, and `run` counts from there.
  TENON_INLINE Int4Grid(Words picks, int run) {
    const Words pick = Words(hn::ShiftRightSame(*in_every_byte(picks, run / 2), 4 * (run % 2))) & 0x0f0f0f0fU;
    step_ = look_up(kGridSteps, pick) & (HWY_TARGET == HWY_SCALAR ? 0xffU : 0x00ff00ffU);
    base_ = look_up(kGridBases, pick);
  }

  /// The low nibbles of a word are its first four inputs.
  static TENON_INLINE Words codes_of(Words word, int step) {
    return (step == 0 ? word : Words(hn::ShiftRight<4>(*word))) & 0x0f0f0f0fU;
  }

  /// The step in both halves of each word.
  [[nodiscard]] TENON_INLINE Words steps() const { return step_; }
  /// The weights that the code 0 stands for in `run` and in the next, as two int16.
  static TENON_INLINE Words lowest_of_two(Words picks, int run) {
    const Words bases = (Int4Grid(picks, run).base_ & 0xffU) + (Int4Grid(picks, run + 1).base_ & 0xff0000U);
    // Less 128, with no borrow between the halves.
    return hn::Xor(*(bases + 0x7f807f80U), *Words(0x80008000U));
  }

  /// No byte overflows, so one product scales all four.
  [[nodiscard]] TENON_INLINE Words weights(Words word, int step) const {
    const Words codes = codes_of(word, step);
#if HWY_TARGET == HWY_SCALAR
    return codes * step_ + base_;
#else
    const Tag<std::uint16_t> halves;  // Many processors take twice as long over 32 bits.
    return Words(hn::BitCast(Tag<std::uint32_t>(),
                             hn::Mul(hn::BitCast(halves, *codes), hn::BitCast(halves, *step_)))) +
           base_;
#endif
  }

 private:
  static TENON_INLINE Words in_every_byte(Words words, int byte) {
#if HWY_TARGET == HWY_SCALAR
    return (hn::GetLane(*words) >> (8 * byte) & 0xff) * 0x01010101U;
#else
    const Tag<std::uint8_t> tag;
    const auto from = hn::Or(hn::And(hn::Iota(tag, 0), hn::Set(tag, 0x0c)), hn::Set(tag, byte));
    return hn::BitCast(Tag<std::uint32_t>(), hn::TableLookupBytes(hn::BitCast(tag, *words), from));
#endif
  }

  static TENON_INLINE Words look_up(const std::uint8_t (&table)[kGrids], Words bytes) {
#if HWY_TARGET == HWY_SCALAR
    return table[hn::GetLane(*bytes) & 0xf] * 0x01010101U;
#else
    const Tag<std::uint8_t> tag;
    return hn::BitCast(Tag<std::uint32_t>(),
                       hn::TableLookupBytes(hn::LoadDup128(tag, table), hn::BitCast(tag, *bytes)));
#endif
  }

  Words step_;
  Words base_;
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
