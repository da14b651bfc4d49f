// The way from floats to the rows that tiles read, and from a packed matrix back to a row of floats.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/pass.h"
#include "runtime/products.h"
#include "runtime/simd.h"
#include "runtime/vector_math.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// A packed matrix in the weight image.
template <Format kFormat, int kInputs, int kPanels>
struct Weights {
  static constexpr Matrix kLayout{kFormat, kInputs, kPanels};
  const std::uint8_t* bytes;
};

/// Packed rows of input, `kRowBytes` apart, of which the first one held is `first`.
template <std::size_t kRowBytes>
struct PackedRows {
  std::uint8_t* bytes;
  int first = 0;
  std::uint8_t* operator[](int row) const { return bytes + ((row - first) * kRowBytes); }
};

/// The stages of a Hadamard transform that stay within a vector.
TENON_INLINE Floats mix_lanes(Floats x) {
  TENON_UNROLL
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const auto upper =
        hn::RebindMask(Tag<float>(), hn::TestBit(hn::Iota(Tag<std::int32_t>(), 0), *Ints(distance)));
    x = multiply_add(x, hn::IfThenElse(upper, *Floats(-1), *Floats(1)), exchange(x, distance));
  }
  return x;
}

/// The stages between `kVectors` vectors that lie `kStride` floats apart.
template <int kVectors, int kStride, class Source>
TENON_INLINE void mix_vectors(float* out, int first, const Source& source) {
  Floats values[kVectors];
  HWY_UNROLL(8)
  for (int vector = 0; vector < kVectors; ++vector) values[vector] = source(first + (vector * kStride));
  HWY_UNROLL(3)
  for (int distance = 1; distance < kVectors; distance *= 2) {
    HWY_UNROLL(8)
    for (int low = 0; low < kVectors; ++low) {
      if ((low & distance) != 0) continue;
      const Floats sum = values[low] + values[low + distance];
      values[low + distance] = values[low] - values[low + distance];
      values[low] = sum;
    }
  }
  HWY_UNROLL(8)
  for (int vector = 0; vector < kVectors; ++vector)
    store(out, Lanes{first + (vector * kStride)}, values[vector]);
}

/// Writes the Hadamard transform, not normalised, of the `kSize` values that `source(first)` gives, in which
/// each `kMixed` are mixed already. A microcontroller takes as many passes as its registers need.
template <int kSize, int kMixed = 1, class Source>
TENON_INLINE void hadamard(float* out, const Source& source) {
  constexpr int kStride = larger(kMixed, kLanes);
  constexpr int kVectors = smaller(kSize / kStride, !kMicrocontroller ? kSize : kLanes == 1 ? 8 : 4);
  for (int block = 0; block < kSize; block += kVectors * kStride) {
    for (int first = block; first < block + kStride; first += kLanes) {
      mix_vectors<kVectors, kStride>(
          out, first, [&](int at) { return kMixed == 1 ? mix_lanes(source(at)) : source(at); });
    }
  }
  if constexpr (kVectors * kStride < kSize) {
    hadamard<kSize, kVectors * kStride>(out, [out](int first) { return load(out, Lanes{first}); });
  }
}

/// A vector of a row of `kWidth` floats that goes on with zeros.
template <int kWidth>
TENON_INLINE Floats load_padded(const float* row, int first) {
  if (kWidth % kRunInputs == 0 || first + kLanes <= kWidth) return load(row, Lanes{first});
  return first < kWidth ? Floats(hn::LoadN(Tag<float>(), row + first, kWidth - first)) : Floats(0);
}

/// Rounds `count` values, whole runs of them, to bytes under one scale. It is finite only if they all are.
TENON_INLINE GroupScale quantise(std::uint8_t* bytes, const float* values, int count) {
  // As integers, magnitudes keep their order, and NaN is the largest.
  const auto magnitude = [&](int first) { return abs(load(values, Lanes{first})).as<std::int32_t>(); };
  Ints peaks = Floats(1e-30F).as<std::int32_t>();
  for (int first = 0; first < count; first += 2 * kLanes) {
    peaks = hn::Max(*peaks, hn::Max(*magnitude(first), *magnitude(first + kLanes)));
  }
  const Floats peak = Ints(hn::MaxOfLanes(Tag<std::int32_t>(), *peaks)).as<float>();
  const Floats inverse = 127 / peak;
  Words total = 0;
  for (int first = 0; first < count; first += kLanes) {
    const Words rounded = Ints(hn::NearestInt(*(load(values, Lanes{first}) * inverse))).as<std::uint32_t>();
    total = total + rounded;
    hn::StoreU(hn::TruncateTo(NarrowTag<std::uint8_t>(), *rounded), NarrowTag<std::uint8_t>(), bytes + first);
  }
  return {first_lane(peak) * (1.0F / 127),
          static_cast<std::int32_t>(0U - (hn::ReduceSum(Tag<std::uint32_t>(), *total) * kByteZero))};
}

TENON_INLINE void sum_runs(std::uint8_t* sums, const std::uint8_t* bytes, int runs) {
  if (runs % 2 != 0) write(sums + (runs * sizeof(std::int16_t)), std::int16_t{0});
  for (; runs > 0; --runs, sums += sizeof(std::int16_t), bytes += kRunInputs) {
    int sum = 0;
    for (int input = 0; input < kRunInputs; ++input) sum += static_cast<std::int8_t>(bytes[input]);
    write(sums, static_cast<std::int16_t>(sum));
  }
}

template <Format kFormat, int kInputs>
HWY_NOINLINE HWY_FLATTEN void pack_row(std::uint8_t* packed, const float* row, const float* factors) {
  constexpr Matrix kLayout{kFormat, kInputs, 0};
  constexpr int kPadded = kLayout.padded_inputs();
  if constexpr (is_quantised(kFormat)) {
    constexpr int kMixed = kLayout.mixed_inputs();
    for (int group = 0; group < kLayout.groups(); ++group) {
      const int begin = group * kLayout.group_inputs();
      const int count = smaller(kLayout.group_inputs(), kPadded - begin);
      alignas(kLanes * sizeof(float)) float mixed[smaller(kLayout.group_inputs(), kPadded)];
      for (int block = 0; block < count; block += kMixed) {
        hadamard<kMixed>(mixed + block, [&](int first) {
          return load_padded<kInputs>(row, begin + block + first) *
                 load(factors, Lanes{begin + block + first});
        });
      }
      write(packed + kPadded + (group * sizeof(GroupScale)), quantise(packed + begin, mixed, count));
    }
    if constexpr (kFormat == Format::kInt4 && kMultipliesCodes) {
      sum_runs(packed + kLayout.run_sums_offset(), packed, kPadded / kRunInputs);
    }
  } else {
    for (int first = 0; first < kPadded; first += kLanes) {
      Product<kFormat>::put(packed, first, load_padded<kInputs>(row, first));
    }
  }
}

/// Packs one row as input for `weights`. Matrices with the same inputs share the code.
template <Format kFormat, int kInputs, int kPanels>
TENON_INLINE void pack(std::uint8_t* packed, const float* row, Weights<kFormat, kInputs, kPanels> weights) {
  pack_row<kFormat, kInputs>(packed, row, floats(weights.bytes));
}

/// One weight of a panel, before its output's scale.
template <Format kFormat>
float stored_weight(const std::uint8_t* panel, int output, int input) {
  constexpr int kPerWord = inputs_per_word(kFormat);
  const auto word_at = [&](std::size_t line) {
    return read<std::uint32_t>(panel + line + (output * kWordBytes));
  };
  const std::size_t picks = Matrix{kFormat, 0, 0}.bytes_before(input / kPickInputs * kPickInputs);
  const int within = input % kPickInputs;
  const std::uint32_t word =
      word_at(picks + (((within / kPerWord) + (kFormat == Format::kInt4 ? 1 : 0)) * kLineBytes));
  const int step = within % kPerWord;
  if constexpr (kFormat == Format::kInt4) {
    const std::uint32_t grid = (word_at(picks) >> (4 * (within / kRunInputs))) & 0xf;
    const std::uint32_t code = (word >> ((8 * (step % 4)) + (4 * (step / 4)))) & 0xf;
    return static_cast<float>(static_cast<int>((code * kGridSteps[grid]) + kGridBases[grid]) - kByteZero);
  } else if constexpr (kFormat == Format::kInt8) {
    return static_cast<float>(static_cast<int>((word >> (8 * step)) & 0xff) - kByteZero);
  } else {
    using Widening = Product<kFormat == Format::kBf16 ? Format::kWideBf16 : kFormat>;
    return first_lane(Widening::weights(word, step).template as<float>());
  }
}

/// Reads the weights of one output back as a row. An embedding is thus stored once, even if a head is tied to
/// it.
template <Format kFormat, int kInputs, int kPanels>
HWY_NOINLINE HWY_FLATTEN void embed(float* row, Weights<kFormat, kInputs, kPanels> weights, std::int32_t id) {
  constexpr Matrix kLayout = weights.kLayout;
  const std::uint8_t* panel = weights.bytes + kLayout.panel_offset(id / kPanelOutputs);
  const int output = id % kPanelOutputs;
  if constexpr (is_quantised(kFormat)) {
    constexpr int kMixed = kLayout.mixed_inputs();
    const float scale = floats(panel)[output];
    for (int begin = 0; begin < kInputs; begin += kMixed) {
      alignas(kLanes * sizeof(float)) float block[kMixed];
      for (int input = 0; input < kMixed; ++input) {
        block[input] = stored_weight<kFormat>(panel, output, begin + input);
      }
      hadamard<kMixed>(block, [&](int first) { return load(block, Lanes{first}) * scale; });
      for (int input = begin; input < smaller(begin + kMixed, kInputs); ++input) {
        row[input] = block[input - begin] * floats(weights.bytes)[input];
      }
    }
  } else {
    for (int input = 0; input < kInputs; ++input) row[input] = stored_weight<kFormat>(panel, output, input);
  }
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
