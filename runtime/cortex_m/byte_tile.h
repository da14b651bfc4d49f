// The int8 tile of Cortex-M: one row times four outputs at a time. It reads the same image as every other
// target.
#pragma once

#include <cstdint>

#include "runtime/layout.h"
#include "runtime/operands.h"
#include "runtime/simd.h"
#include "runtime/vector_math.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// One group of one row, and the products of its inputs with the weights of four neighbouring outputs.
struct ByteTile {
  static constexpr int kOutputs = 4;
  static constexpr int kVectors = kOutputs / kLanes;

  const std::uint8_t* input;
  unsigned runs;
  GroupScale group;

  /// `lines` points at the first output's word in the group's first line.
  TENON_INLINE void multiply(Ints (&sums)[kVectors], const std::uint8_t* lines) const;
};

#if TENON_HELIUM

// Helium's only widening sum of products runs across the lanes, so a gather fetches one output's words from
// four lines. It multiplies bytes of one signedness, so the weights become signed.
#define TENON_ADD_OUTPUT(sum, address) \
  "vldrw.u32 q2, " address "\n veor q2, q2, %q[flip]\n vmlava.s8 %[" sum "], q2, q3\n"
#define TENON_ADD_FOUR_LINES                                                            \
  "vldrb.u8 q3, [%[next]], #16\n" TENON_ADD_OUTPUT("a", "[%q[words], #256]!")           \
      TENON_ADD_OUTPUT("b", "[%q[words], #4]") TENON_ADD_OUTPUT("c", "[%q[words], #8]") \
          TENON_ADD_OUTPUT("d", "[%q[words], #12]")

TENON_INLINE void ByteTile::multiply(Ints (&sums)[kVectors], const std::uint8_t* lines) const {
  const uint32x4_t earlier_lines{-4U * kLineBytes, -3U * kLineBytes, -2U * kLineBytes, -1U * kLineBytes};
  uint32x4_t words = vaddq_n_u32(earlier_lines, reinterpret_cast<std::uintptr_t>(lines));
  const std::uint8_t* next = input;
  std::int32_t a = 0;
  std::int32_t b = 0;
  std::int32_t c = 0;
  std::int32_t d = 0;
  asm("dls lr, %[runs]\n1:" TENON_ADD_FOUR_LINES TENON_ADD_FOUR_LINES
      "le lr, 1b\n"
      "vmov %q[words][2], %q[words][0], %[a], %[c]\n vmov %q[words][3], %q[words][1], %[b], %[d]"
      : [a] "+Te"(a), [b] "+Te"(b), [c] "+Te"(c), [d] "+Te"(d), [next] "+r"(next), [words] "+&w"(words)
      : [runs] "r"(runs), [flip] "w"(vdupq_n_u8(kByteZero))
      : "q2", "q3", "lr", "memory");
  sums[0] = hn::I32{vreinterpretq_s32_u32(words)};
}

#undef TENON_ADD_FOUR_LINES
#undef TENON_ADD_OUTPUT

#else

// A word's even and odd bytes become pairs of int16. In C++, g++ hoists the loads and spills the sums.
#define TENON_ADD_OUTPUT(sum, word)                                          \
  "uxtb16 %[pair], %[" word "]\n smlad %[" sum "], %[pair], %[even], %[" sum \
  "]\n"                                                                      \
  "uxtb16 %[pair], %[" word "], ror #8\n smlad %[" sum "], %[pair], %[odd], %[" sum "]\n"

TENON_INLINE void ByteTile::multiply(Ints (&sums)[kVectors], const std::uint8_t* lines) const {
  std::int32_t a = group.offset;
  std::int32_t b = group.offset;
  std::int32_t c = group.offset;
  std::int32_t d = group.offset;
  const std::uint8_t* next = input;
  const std::uint8_t* end = input + (runs * kRunInputs);
  do {
    std::uint32_t even;
    std::uint32_t odd;
    std::uint32_t first;
    std::uint32_t second;
    std::uint32_t pair;
    asm(".rept 8\n"
        "ldr %[odd], [%[next]], #4\n"
        "ldrd %[first], %[second], [%[lines], #8]\n"
        "sxtb16 %[even], %[odd]\n"
        "sxtb16 %[odd], %[odd], ror #8\n"  //
        TENON_ADD_OUTPUT("c", "first")
            TENON_ADD_OUTPUT("d", "second") "ldrd %[first], %[second], [%[lines]], #64\n"  //
        TENON_ADD_OUTPUT("a", "first") TENON_ADD_OUTPUT("b", "second") ".endr"
        : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [next] "+r"(next), [lines] "+r"(lines),
          [even] "=&r"(even), [odd] "=&r"(odd), [first] "=&r"(first), [second] "=&r"(second),
          [pair] "=&r"(pair)
        :
        : "memory");
  } while (next != end);
  sums[0] = a;
  sums[1] = b;
  sums[2] = c;
  sums[3] = d;
}

#undef TENON_ADD_OUTPUT

#endif

/// Multiplies one row by as many whole panels as hold its `outputs`.
HWY_NOINLINE inline void multiply_bytes(const Operands& operands) {
  const std::uint8_t* scale = operands.scales;
  for (int first = 0; first < operands.inputs; first += operands.group_inputs, scale += sizeof(GroupScale)) {
    const unsigned inputs = smaller(operands.group_inputs, operands.inputs - first);
    const ByteTile tile{operands.rows + first, inputs / kRunInputs, read<GroupScale>(scale)};
    const std::uint8_t* panel = operands.panels + (first * kPanelOutputs);
    const float* end = operands.sums + operands.outputs;
    for (float* out = operands.sums; out < end; panel += operands.panel_bytes) {
      for (const std::uint8_t* lines = panel; lines != panel + kLineBytes;
           lines += ByteTile::kOutputs * kWordBytes, out += ByteTile::kOutputs) {
        Ints sums[ByteTile::kVectors];
        tile.multiply(sums, lines);
        TENON_UNROLL
        for (int vector = 0; vector < ByteTile::kVectors; ++vector) {
          const Lanes i{vector * kLanes};
          const Floats sum = hn::ConvertTo(Tag<float>(), *sums[vector]);
          store(out, i,
                first == 0 ? sum * tile.group.scale : multiply_add(sum, tile.group.scale, load(out, i)));
        }
      }
    }
  }
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
