// Where every byte of a packed matrix, a packed row and a cache lies. The generator and the kernels both read
// it from here. Nothing in it depends on the width of a vector.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::layout {

template <class T>
constexpr T divide_up(T value, T step) {
  return (value + step - 1) / step;
}

template <class T>
constexpr T round_up(T value, T step) {
  return divide_up(value, step) * step;
}

template <class T>
constexpr T smaller(T a, T b) {
  return a < b ? a : b;
}

template <class T>
constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

// A matrix is stored as panels of 16 outputs. A panel is a run of lines. A line holds a 32-bit word for each
// output, and a word holds that output's weights for 1, 2, 4 or 8 neighbouring inputs. So a vector of any
// width loads whole words, and a tile never sums across lanes.
inline constexpr int kPanelOutputs = 16;
inline constexpr int kWordBytes = 4;
inline constexpr int kLineBytes = kPanelOutputs * kWordBytes;

// Tiles work on strips of four panels: as many as the widest vectors have registers for.
inline constexpr int kStripPanels = 4;
inline constexpr int kStripOutputs = kStripPanels * kPanelOutputs;

// 6 x 4 sums, 4 weight vectors and 1 broadcast fill 29 of 32 registers; 6 x 2, 2 and 1 fill 15 of 16.
inline constexpr int kTileRows = 6;

// Up to this many rows, reading the weights is the cost, so they are used straight from the image.
inline constexpr int kStreamRows = 8;

// With more rows, all of them visit this many lines of a strip before the next: 256 KiB, which stays in L2.
inline constexpr int kBlockLines = 1024;

constexpr std::size_t whole_lines(std::size_t bytes) { return round_up<std::size_t>(bytes, kLineBytes); }

enum class Format : std::uint8_t {
  kF32,
  kWideF16,   // Widened to f32, as are
  kWideBf16,  // these.
  kBf16,      // Products of bf16 values.
  kInt16,     // Keys only.
  kInt8,
  kInt4,
  kByteKeys,    // Widened to int16,
  kByteValues,  // and these to f32.
};

constexpr bool is_quantised(Format format) { return format == Format::kInt8 || format == Format::kInt4; }

constexpr int inputs_per_word(Format format) {
  switch (format) {
    case Format::kF32: return 1;
    case Format::kInt8:
    case Format::kByteKeys:
    case Format::kByteValues: return 4;
    case Format::kInt4: return 8;
    default: return 2;
  }
}

// Quantised weights are bytes around this zero, since processors multiply unsigned by signed bytes fastest.
inline constexpr int kByteZero = 128;

// An int4 weight is the byte `code x step + base`. Each run of 32 inputs picks one of 16 such grids.
// Before each 256 inputs comes a line whose words hold their 8 picks.
inline constexpr int kRunInputs = 32;
inline constexpr int kPickInputs = 8 * kRunInputs;
inline constexpr int kRunLines = kRunInputs / inputs_per_word(Format::kInt4);
inline constexpr int kGrids = 16;
// Most steps lie near the best one for mixed weights, which are close to normal. Their offsets differ so that
// they round differently: the best of many unrelated errors is well below the average.
alignas(16) inline constexpr std::uint8_t kGridSteps[kGrids] = {4,  6,  8,  8,  9,  9,  10, 10,
                                                                11, 11, 11, 11, 12, 13, 14, 15};
alignas(16) inline constexpr std::uint8_t kGridBases[kGrids] = {98, 83, 60, 72, 52, 65, 44, 59,
                                                                34, 39, 52, 57, 26, 40, 11, 24};

/// Follows the bytes of a quantised row, once for each group.
struct GroupScale {
  float scale;
  std::int32_t offset;  ///< -128 x the sum of the group's bytes, which takes the weights' zero out of a sum.
};

/// A matrix, and the rows that it multiplies.
///
/// A quantised matrix sees its input multiplied by a factor for each element and then mixed by a Hadamard
/// transform, which spreads outliers; the packer applied the inverse to the weights. It starts with those
/// factors, and each panel starts with a line of output scales.
struct Matrix {
  Format format;
  int inputs;
  int panels;

  [[nodiscard]] constexpr int padded_inputs() const {
    return round_up(inputs, is_quantised(format) ? kRunInputs : inputs_per_word(format));
  }
  /// Quantised rows have a scale for each group of inputs. Each group ends with a conversion of every sum,
  /// which costs 6% of the time for 256 inputs and 2% for 512. Short rows need the finer scales more.
  [[nodiscard]] constexpr int group_inputs() const { return inputs < 2048 ? kPickInputs : 2 * kPickInputs; }
  [[nodiscard]] constexpr int groups() const { return divide_up(inputs, group_inputs()); }
  /// Inputs that one Hadamard transform mixes.
  [[nodiscard]] constexpr int mixed_inputs() const {
    int block = 128;
    while (padded_inputs() % block != 0) block /= 2;
    return block;
  }

  /// Bytes in a panel before the weights of `input`, which is a multiple of 256 or the end.
  [[nodiscard]] constexpr std::size_t bytes_before(int input) const {
    const int scale_lines = is_quantised(format) ? 1 : 0;
    const int pick_lines = format == Format::kInt4 ? divide_up(input, kPickInputs) : 0;
    return static_cast<std::size_t>(scale_lines + pick_lines + (input / inputs_per_word(format))) *
           kLineBytes;
  }
  [[nodiscard]] constexpr std::size_t panel_bytes() const { return bytes_before(padded_inputs()); }
  [[nodiscard]] constexpr std::size_t panel_offset(int panel) const {
    const std::size_t factor_bytes = is_quantised(format) ? padded_inputs() * sizeof(float) : 0;
    return factor_bytes + (panel * panel_bytes());
  }
  [[nodiscard]] constexpr std::size_t bytes() const { return panel_offset(panels); }

  /// Where a quantised row's GroupScales end. An int4 row goes on with an int16 sum for each run, in whole
  /// words.
  [[nodiscard]] constexpr std::size_t run_sums_offset() const {
    return padded_inputs() + (groups() * sizeof(GroupScale));
  }
  /// Bytes of one packed row of input. bf16 rows have room for floats, for targets without bf16 products.
  [[nodiscard]] constexpr std::size_t row_bytes() const {
    const int run_sums = format == Format::kInt4 ? round_up(padded_inputs() / kRunInputs, 2) : 0;
    return whole_lines(is_quantised(format) ? run_sums_offset() + (run_sums * sizeof(std::int16_t))
                                            : padded_inputs() * sizeof(float));
  }

  [[nodiscard]] constexpr int block_inputs() const {
    return smaller(padded_inputs(), kBlockLines * smaller(inputs_per_word(format), 4));
  }
  /// Bytes for a block of an int4 strip, unpacked to int8.
  [[nodiscard]] constexpr std::size_t unpacked_bytes() const {
    return format == Format::kInt4 ? static_cast<std::size_t>(block_inputs()) * kStripOutputs : 0;
  }
  /// Bytes that each thread needs to multiply up to `rows` rows: the unpacked block, then the sums.
  [[nodiscard]] constexpr std::size_t thread_bytes(int rows) const {
    constexpr std::size_t kSumBytes = kStripOutputs * sizeof(float);
    if (rows <= kStreamRows) return rows * kSumBytes;
    return unpacked_bytes() + ((block_inputs() < padded_inputs() ? rows : kStreamRows) * kSumBytes);
  }
};

/// The keys and values of one attention: a ring of blocks for each head. Position p lies in slot p % slots.
/// The heads' blocks take turns, so a short sequence touches only the start of the memory.
///
/// A block is laid out so that matrix tiles serve attention too: its keys are the outputs of one matrix, and
/// the inputs of another that holds its values. Narrow keys are int16 with a scale each, which neither
/// overflows nor loses the small differences between large scores; narrow values are bf16. At 8 bits, both
/// are bytes with a scale for each token.
struct Cache {
  int bits;  ///< 32, 16 or 8.
  int heads;
  int key_width;
  int value_width;
  int block_slots;  ///< A multiple of 16, and of 64 if it is larger.
  int blocks;
  int sinks = 0;  ///< The first tokens, which one more block keeps when the ring has moved on.

  [[nodiscard]] constexpr bool narrow() const { return bits < 32; }
  [[nodiscard]] constexpr Format key_format() const {
    return bits == 8 ? Format::kByteKeys : narrow() ? Format::kInt16 : Format::kF32;
  }
  [[nodiscard]] constexpr Format value_format() const {
    return bits == 8 ? Format::kByteValues : narrow() ? Format::kBf16 : Format::kF32;
  }
  [[nodiscard]] constexpr int element_bytes() const { return bits / 8; }
  /// Of each token: none, the key's, or the key's and the value's.
  [[nodiscard]] constexpr int scales() const { return per_word() / 2; }
  [[nodiscard]] constexpr int slots() const { return block_slots * blocks; }
  [[nodiscard]] constexpr int all_blocks() const { return blocks + (sinks > 0 ? 1 : 0); }
  [[nodiscard]] constexpr int per_word() const { return inputs_per_word(key_format()); }
  [[nodiscard]] constexpr int key_lines() const { return divide_up(key_width, per_word()); }
  [[nodiscard]] constexpr int value_panels() const { return divide_up(value_width, kPanelOutputs); }

  [[nodiscard]] constexpr std::size_t key_panel_bytes() const {
    return static_cast<std::size_t>(key_lines()) * kLineBytes;
  }
  [[nodiscard]] constexpr std::size_t scales_offset() const {
    return block_slots / kPanelOutputs * key_panel_bytes();
  }
  [[nodiscard]] constexpr std::size_t values_offset() const {
    return scales_offset() + (sizeof(float) * scales() * block_slots);
  }
  /// Lines of values have no padding. Tiles read on into the next line and ignore those sums.
  [[nodiscard]] constexpr std::size_t value_line_bytes() const {
    return static_cast<std::size_t>(value_width) * kWordBytes;
  }
  [[nodiscard]] constexpr std::size_t key_offset(int slot) const {
    return (slot / kPanelOutputs * key_panel_bytes()) + (slot % kPanelOutputs * sizeof(float));
  }
  [[nodiscard]] constexpr std::size_t value_offset(int slot) const {
    return values_offset() + (slot / per_word() * value_line_bytes()) + (slot % per_word() * element_bytes());
  }
  [[nodiscard]] constexpr std::size_t block_bytes() const {
    return whole_lines(values_offset() + (block_slots / per_word() * value_line_bytes()));
  }
  [[nodiscard]] constexpr std::size_t block_offset(int head, int block) const {
    return ((static_cast<std::size_t>(block) * heads) + head) * block_bytes();
  }
  [[nodiscard]] constexpr std::size_t bytes() const { return block_offset(0, all_blocks()) + kLineBytes; }

  /// Floats in one query's softmax over some keys: the weighted values, then a line for its peak and total.
  [[nodiscard]] constexpr int partial_floats() const { return (value_panels() + 1) * kPanelOutputs; }
  [[nodiscard]] constexpr std::size_t query_bytes() const {
    return whole_lines((key_lines() * per_word() * larger(element_bytes(), 2)) + sizeof(float));
  }
  /// Bytes that each thread needs to attend with `queries` queries at a time.
  [[nodiscard]] constexpr std::size_t thread_bytes(int queries) const {
    const std::size_t tile_floats =
        static_cast<std::size_t>(smaller(queries, kTileRows)) * ((2 * block_slots) + partial_floats());
    return (queries * (query_bytes() + (partial_floats() * sizeof(float)))) + (tile_floats * sizeof(float));
  }
  /// Bytes in which threads share the blocks of a single token. An unaligned window touches one block more.
  [[nodiscard]] constexpr std::size_t shared_bytes(int query_heads) const {
    return static_cast<std::size_t>(query_heads) * (all_blocks() + 1) * partial_floats() * sizeof(float);
  }
};

// Up to this position an angle is a plain product of floats, as in other frameworks.
inline constexpr int kPlainAnglePositions = 32'768;

// They fit the smallest block.
inline constexpr int kMaxSinks = kPanelOutputs;

/// How many windows fit a sequence whose padding is `spare` rows longer than one window.
constexpr std::int32_t unfolded_length(std::int32_t length, std::int32_t spare, std::int32_t stride) {
  return length <= 0 || length > INT32_MAX / 2 || length + spare < 0 ? 0 : ((length + spare) / stride) + 1;
}

}  // namespace tenon::layout
