// Each lane works on one output and no lane meets another, so the vector width changes no result.
#include "codegen/weights/panel.h"

#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codegen/weights/panel.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tenon::codegen::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using namespace layout;

constexpr hn::CappedTag<float, kPanelOutputs> kFloats;
constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
using Floats = hn::Vec<decltype(kFloats)>;
using Ints = hn::Vec<decltype(kInts)>;

/// A vector of outputs: its weights input by input, and its words line by line.
struct Columns {
  float* weights;
  std::uint8_t* words;

  [[nodiscard]] Floats get(int input) const {
    return hn::LoadU(kFloats, weights + (static_cast<std::ptrdiff_t>(input) * kPanelOutputs));
  }
  void set(int input, Floats x) const {
    hn::StoreU(x, kFloats, weights + (static_cast<std::ptrdiff_t>(input) * kPanelOutputs));
  }
  void put(std::size_t line_offset, Ints word) const {
    hn::StoreU(word, kInts, reinterpret_cast<std::int32_t*>(words + line_offset));
  }
};

Floats all(float value) { return hn::Set(kFloats, value); }

/// The inverse of what the runtime does to a row, so that the two cancel in the product.
void unmix(const Matrix& matrix, const Columns& columns, const float* factors) {
  const int block = matrix.mixed_inputs();
  for (int first = 0; first < matrix.padded_inputs(); first += block) {
    for (int input = first; input < first + block; ++input) {
      columns.set(input, hn::Mul(columns.get(input), all(1 / (factors[input] * static_cast<float>(block)))));
    }
    for (int distance = 1; distance < block; distance *= 2) {
      for (int base = first; base < first + block; base += 2 * distance) {
        for (int low = base; low < base + distance; ++low) {
          const Floats a = columns.get(low);
          const Floats b = columns.get(low + distance);
          columns.set(low, hn::Add(a, b));
          columns.set(low + distance, hn::Sub(a, b));
        }
      }
    }
  }
}

/// Scales each output's weights so that the largest is `reach`. Returns what undoes that.
Floats normalise(const Matrix& matrix, const Columns& columns, float reach) {
  Floats peak = all(1e-30F);
  for (int input = 0; input < matrix.padded_inputs(); ++input) {
    peak = hn::Max(peak, hn::Abs(columns.get(input)));
  }
  const Floats gain = hn::Div(all(reach), peak);
  for (int input = 0; input < matrix.padded_inputs(); ++input) {
    columns.set(input, hn::Mul(columns.get(input), gain));
  }
  return hn::Div(peak, all(reach));
}

void encode_int8(const Matrix& matrix, const Columns& columns) {
  columns.put(0, hn::BitCast(kInts, normalise(matrix, columns, 127)));
  for (int input = 0; input < matrix.padded_inputs(); input += 4) {
    Ints word = hn::Zero(kInts);
    for (int byte = 0; byte < 4; ++byte) {
      word = hn::Or(
          word, hn::ShiftLeftSame(
                    hn::Add(hn::NearestInt(columns.get(input + byte)), hn::Set(kInts, kByteZero)), 8 * byte));
    }
    columns.put(matrix.bytes_before(input), word);
  }
}

Floats nearest_code(Floats weight, Floats lowest, Floats inverse_step) {
  return hn::Clamp(hn::Round(hn::Mul(hn::Sub(weight, lowest), inverse_step)), all(0), all(15));
}

/// Sets `step` and `lowest` to those of the grid with the least squared error over a run, and returns its
/// number.
Ints best_grid(const Columns& columns, int first, Floats& step, Floats& lowest) {
  Floats least = all(hwy::HighestValue<float>());
  Ints best = hn::Zero(kInts);
  for (int grid = 0; grid < kGrids; ++grid) {
    const Floats its_step = all(kGridSteps[grid]);
    const Floats its_lowest = all(static_cast<float>(kGridBases[grid] - kByteZero));
    const Floats inverse = hn::Div(all(1), its_step);
    Floats error = all(0);
    for (int input = first; input < first + kRunInputs; ++input) {
      const Floats weight = columns.get(input);
      const Floats miss =
          hn::Sub(hn::Sub(weight, its_lowest), hn::Mul(nearest_code(weight, its_lowest, inverse), its_step));
      error = hn::Add(error, hn::Mul(miss, miss));
    }
    const auto better = hn::Lt(error, least);
    least = hn::Min(error, least);
    best = hn::IfThenElse(hn::RebindMask(kInts, better), hn::Set(kInts, grid), best);
    step = hn::IfThenElse(better, its_step, step);
    lowest = hn::IfThenElse(better, its_lowest, lowest);
  }
  return best;
}

void encode_int4(const Matrix& matrix, const Columns& columns) {
  // The widest grid ends at 120. Clipping the one largest weight a little makes all grids finer.
  const Floats scale = normalise(matrix, columns, 125);
  Floats energy = all(1e-30F);
  Floats agreement = energy;
  for (int group = 0; group < matrix.padded_inputs(); group += kPickInputs) {
    Ints picks = hn::Zero(kInts);
    std::size_t line = matrix.bytes_before(group);
    for (int run = group; run < smaller(group + kPickInputs, matrix.padded_inputs()); run += kRunInputs) {
      Floats step = all(1);
      Floats lowest = all(0);
      picks = hn::Or(
          picks, hn::ShiftLeftSame(best_grid(columns, run, step, lowest), 4 * (run - group) / kRunInputs));
      const Floats inverse = hn::Div(all(1), step);
      for (int first = run; first < run + kRunInputs; first += 8) {
        Ints word = hn::Zero(kInts);
        for (int place = 0; place < 8; ++place) {
          const Floats weight = columns.get(first + place);
          const Floats code = nearest_code(weight, lowest, inverse);
          word = hn::Or(word, hn::ShiftLeftSame(hn::NearestInt(code), (8 * (place % 4)) + (4 * (place / 4))));
          energy = hn::Add(energy, hn::Mul(weight, weight));
          agreement = hn::Add(agreement, hn::Mul(weight, hn::Add(hn::Mul(code, step), lowest)));
        }
        columns.put(line += kLineBytes, word);
      }
    }
    columns.put(matrix.bytes_before(group), picks);
  }
  // Least-squares rounding shrinks a row; this scale makes its error orthogonal to it instead.
  columns.put(0, hn::BitCast(kInts, hn::Mul(scale, hn::Div(energy, agreement))));
}

void encode_floats(const Matrix& matrix, const float* weights, std::uint8_t* panel) {
  const std::size_t count = static_cast<std::size_t>(matrix.padded_inputs()) * kPanelOutputs;
  if (matrix.format == Format::kF32) return hwy::CopyBytes(weights, panel, count * sizeof(float));
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t input = index / kPanelOutputs;
    const auto bits = matrix.format == Format::kWideF16
                          ? hwy::BitCastScalar<std::uint16_t>(hwy::F16FromF32(weights[index]))
                          : hwy::BitCastScalar<std::uint16_t>(hwy::BF16FromF32(weights[index]));
    hwy::CopyBytes<2>(&bits, panel + (input / 2 * kLineBytes) + (index % kPanelOutputs * kWordBytes) +
                                 (input % 2 * sizeof(bits)));
  }
}

void encode(const Matrix& matrix, float* weights, const float* factors, std::uint8_t* panel) {
  if (!is_quantised(matrix.format)) return encode_floats(matrix, weights, panel);
  for (std::size_t output = 0; output < kPanelOutputs; output += hn::Lanes(kFloats)) {
    const Columns columns{weights + output, panel + (output * kWordBytes)};
    unmix(matrix, columns, factors);
    matrix.format == Format::kInt8 ? encode_int8(matrix, columns) : encode_int4(matrix, columns);
  }
}

}  // namespace
}  // namespace tenon::codegen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::codegen {

HWY_EXPORT(encode);

void encode_panel(const layout::Matrix& matrix, std::span<const float> rows, std::span<const float> factors,
                  std::uint8_t* panel) {
  const std::size_t inputs = matrix.inputs;
  const std::size_t outputs = rows.size() / inputs;
  std::vector<float> by_input(static_cast<std::size_t>(matrix.padded_inputs()) * layout::kPanelOutputs);
  for (std::size_t input = 0; input < inputs; ++input) {
    for (std::size_t output = 0; output < outputs; ++output) {
      by_input[(input * layout::kPanelOutputs) + output] = rows[(output * inputs) + input];
    }
  }
  HWY_DYNAMIC_DISPATCH(encode)(matrix, by_input.data(), factors.data(), panel);
}

}  // namespace tenon::codegen
#endif
