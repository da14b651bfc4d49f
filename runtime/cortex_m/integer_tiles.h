// The int8 and int4 tiles of Cortex-M: one row times four outputs at a time, from the image that all targets
// read. The innermost loops are assembly, since g++ spills their sums.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/operands.h"
#include "runtime/simd.h"
#include "runtime/vector_math.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// Sums for neighbouring outputs. Below, `lines` points at the first one's word in a line.
struct FourSums {
  static constexpr int kOutputs = 4;
  static constexpr int kVectors = kOutputs / kLanes;
  Ints vectors[kVectors];
};

#if TENON_HELIUM

// Helium's only widening sum of products runs across the lanes, so a gather fetches one output's words from
// four lines.
TENON_INLINE uint32x4_t four_lines_from(const std::uint8_t* line) {
  const uint32x4_t offsets{0, kLineBytes, 2 * kLineBytes, 3 * kLineBytes};
  return vaddq_n_u32(offsets, reinterpret_cast<std::uintptr_t>(line));
}

#define TENON_JOIN_SUMS \
  "vmov %q[words][2], %q[words][0], %[a], %[c]\n vmov %q[words][3], %q[words][1], %[b], %[d]"

// Both factors must be signed, so the weights lose their zero here, and the sums need no offset.
#define TENON_ADD_BYTES(sum, address) \
  "vldrw.u32 q2, " address "\n veor q2, q2, %q[zero]\n vmlava.s8 %[" sum "], q2, q3\n"

TENON_INLINE FourSums multiply_bytes(const std::uint8_t* lines, const std::uint8_t* input, unsigned runs,
                                     std::int32_t /*offset*/) {
  uint32x4_t words = vsubq_n_u32(four_lines_from(lines), 4 * kLineBytes);
  std::int32_t a = 0;
  std::int32_t b = 0;
  std::int32_t c = 0;
  std::int32_t d = 0;
  // clang-format off
  asm("dls lr, %[runs]\n"
      "1: .rept 2\n"
      "vldrb.u8 q3, [%[input]], #16\n"
      TENON_ADD_BYTES("a", "[%q[words], #256]!")
      TENON_ADD_BYTES("b", "[%q[words], #4]")
      TENON_ADD_BYTES("c", "[%q[words], #8]")
      TENON_ADD_BYTES("d", "[%q[words], #12]")
      ".endr\n"
      "le lr, 1b\n"
      TENON_JOIN_SUMS
      : [a] "+&Te"(a), [b] "+&Te"(b), [c] "+&Te"(c), [d] "+&Te"(d), [input] "+&r"(input), [words] "+&w"(words)
      : [runs] "r"(runs), [zero] "w"(vdupq_n_u8(kByteZero))
      : "q2", "q3", "lr", "memory");
  // clang-format on
  return {{hn::I32{vreinterpretq_s32_u32(words)}}};
}

#define TENON_ADD_CODES(sum, offset)                \
  "vldrw.u32 q0, [%q[words], #" offset              \
  "]\n vshr.u8 q1, q0, #4\n vand q0, q0, %q[low]\n" \
  "vmlav.s8 %[" sum "], q0, q2\n vmlava.s8 %[" sum "], q1, q3\n"

/// One run. The low nibbles meet the input's even words, and the high ones its odd words.
TENON_INLINE FourSums multiply_codes(const std::uint8_t* lines, const std::uint8_t* input) {
  uint32x4_t words = four_lines_from(lines);
  std::int32_t a;
  std::int32_t b;
  std::int32_t c;
  std::int32_t d;
  // clang-format off
  asm("vld20.32 {q2, q3}, [%[input]]\n"
      "vld21.32 {q2, q3}, [%[input]]\n"
      TENON_ADD_CODES("a", "0")
      TENON_ADD_CODES("b", "4")
      TENON_ADD_CODES("c", "8")
      TENON_ADD_CODES("d", "12")
      TENON_JOIN_SUMS
      : [a] "=Te"(a), [b] "=Te"(b), [c] "=Te"(c), [d] "=Te"(d), [words] "+&w"(words)
      : [input] "r"(input), [low] "w"(vdupq_n_u8(0x0f))
      : "q0", "q1", "q2", "q3", "memory");
  // clang-format on
  return {{hn::I32{vreinterpretq_s32_u32(words)}}};
}

#undef TENON_JOIN_SUMS

#else

// A word's even and odd bytes become two pairs of int16.
#define TENON_ADD_BYTES(sum, word)                                           \
  "uxtb16 %[pair], %[" word "]\n smlad %[" sum "], %[pair], %[even], %[" sum \
  "]\n"                                                                      \
  "uxtb16 %[pair], %[" word "], ror #8\n smlad %[" sum "], %[pair], %[odd], %[" sum "]\n"

TENON_INLINE FourSums multiply_bytes(const std::uint8_t* lines, const std::uint8_t* input, unsigned runs,
                                     std::int32_t offset) {
  std::int32_t a = offset;
  std::int32_t b = offset;
  std::int32_t c = offset;
  std::int32_t d = offset;
  const std::uint8_t* end = input + (runs * kRunInputs);
  do {
    std::uint32_t even;
    std::uint32_t odd;
    std::uint32_t first;
    std::uint32_t second;
    std::uint32_t pair;
    // clang-format off
    asm(".rept 8\n"
        "ldr %[odd], [%[input]], #4\n"
        "ldrd %[first], %[second], [%[lines], #8]\n"
        "sxtb16 %[even], %[odd]\n"
        "sxtb16 %[odd], %[odd], ror #8\n"
        TENON_ADD_BYTES("c", "first")
        TENON_ADD_BYTES("d", "second")
        "ldrd %[first], %[second], [%[lines]], #64\n"
        TENON_ADD_BYTES("a", "first")
        TENON_ADD_BYTES("b", "second")
        ".endr"
        : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [input] "+r"(input), [lines] "+r"(lines),
          [even] "=&r"(even), [odd] "=&r"(odd), [first] "=&r"(first), [second] "=&r"(second), [pair] "=&r"(pair)
        :
        : "memory");
    // clang-format on
  } while (input != end);
  return {{a, b, c, d}};
}

// One mask and a shift take a pair of nibbles from a word.
#define TENON_ADD_CODES(half, shift)                                              \
  "and %[pair], %[mask], %[first], lsr #" shift "\n smlad %[a], %[pair], %[" half \
  "], %[a]\n"                                                                     \
  "and %[pair], %[mask], %[second], lsr #" shift "\n smlad %[b], %[pair], %[" half "], %[b]\n"

/// One run for two outputs. The low nibbles meet the input's even words, and the high ones its odd words.
TENON_INLINE void multiply_codes(Ints* sums, const std::uint8_t* lines, const std::uint8_t* input) {
  std::int32_t a = 0;
  std::int32_t b = 0;
  std::uint32_t even;
  std::uint32_t odd;
  std::uint32_t first;
  std::uint32_t second;
  std::uint32_t pair;
  // clang-format off
  asm(".rept 4\n"
      "ldrd %[first], %[second], [%[lines]], #64\n"
      ".irp shift, 0, 4\n"
      "ldr %[odd], [%[input]], #4\n"
      "sxtb16 %[even], %[odd]\n"
      "sxtb16 %[odd], %[odd], ror #8\n"
      TENON_ADD_CODES("even", "\\shift")
      TENON_ADD_CODES("odd", "8 + \\shift")
      ".endr\n"
      ".endr"
      : [a] "+&r"(a), [b] "+&r"(b), [input] "+&r"(input), [lines] "+&r"(lines), [even] "=&r"(even), [odd] "=&r"(odd),
        [first] "=&r"(first), [second] "=&r"(second), [pair] "=&r"(pair)
      : [mask] "r"(0x000f000f)
      : "memory");
  // clang-format on
  sums[0] = a;
  sums[1] = b;
}

TENON_INLINE FourSums multiply_codes(const std::uint8_t* lines, const std::uint8_t* input) {
  FourSums sums;
  multiply_codes(sums.vectors, lines, input);
  multiply_codes(sums.vectors + 2, lines + (2 * kWordBytes), input);
  return sums;
}

#endif

#undef TENON_ADD_BYTES
#undef TENON_ADD_CODES

/// A weight is `code x step + base`, so a run's grid is applied to the sums of its codes and of its inputs.
TENON_INLINE FourSums multiply_nibbles(const std::uint8_t* lines, const std::uint8_t* input, unsigned runs,
                                       std::int32_t offset, const std::uint8_t* run_sums) {
  FourSums sums;
  TENON_UNROLL
  for (Ints& sum : sums.vectors) sum = offset;
  const std::uint8_t* picks = nullptr;
  for (unsigned run = 0; run < runs; ++run, lines += kRunLines * kLineBytes, input += kRunInputs) {
    const int within = static_cast<int>(run % (kPickInputs / kRunInputs));
    if (within == 0) {
      picks = lines;
      lines += kLineBytes;
    }
    const FourSums codes = multiply_codes(lines, input);
    const Ints inputs = std::int32_t{read<std::int16_t>(run_sums + (run * sizeof(std::int16_t)))};
    TENON_UNROLL
    for (int vector = 0; vector < FourSums::kVectors; ++vector) {
      const Words grid =
          Words(hn::ShiftRightSame(*load_words(picks + (vector * kWordBytes)), 4 * within)) & 0xfU;
      const Ints step = Words(hn::GatherBytes(kGridSteps, *grid)).as<std::int32_t>();
      const Ints base = Words(hn::GatherBytes(kGridBases, *grid)).as<std::int32_t>();
      sums.vectors[vector] = sums.vectors[vector] + codes.vectors[vector] * step + inputs * base;
    }
  }
  return sums;
}

/// Multiplies one row by as many whole panels as hold its `outputs`, group by group.
template <Format kFormat>
HWY_NOINLINE void multiply_row(const Operands& operands) {
  constexpr Matrix kAny{kFormat, 0, 0};
  const std::uint8_t* scale = operands.scales;
  const float* end = operands.sums + operands.outputs;
  for (int first = 0; first < operands.inputs; first += operands.group_inputs, scale += sizeof(GroupScale)) {
    const unsigned runs =
        static_cast<unsigned>(smaller(operands.group_inputs, operands.inputs - first)) / kRunInputs;
    const auto group = read<GroupScale>(scale);
    const std::uint8_t* input = operands.rows + first;
    const std::uint8_t* run_sums = operands.run_sums + (first / kRunInputs * sizeof(std::int16_t));
    const std::uint8_t* panel = operands.panels + (kAny.bytes_before(first) - kAny.bytes_before(0));
    for (float* out = operands.sums; out < end; panel += operands.panel_bytes) {
      for (const std::uint8_t* lines = panel; lines != panel + kLineBytes;
           lines += FourSums::kOutputs * kWordBytes, out += FourSums::kOutputs) {
        const FourSums sums = kFormat == Format::kInt8
                                  ? multiply_bytes(lines, input, runs, group.offset)
                                  : multiply_nibbles(lines, input, runs, group.offset, run_sums);
        TENON_UNROLL
        for (int vector = 0; vector < FourSums::kVectors; ++vector) {
          const Lanes i{vector * kLanes};
          const Floats sum = hn::ConvertTo(Tag<float>(), *sums.vectors[vector]);
          store(out, i, first == 0 ? sum * group.scale : multiply_add(sum, group.scale, load(out, i)));
        }
      }
    }
  }
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
