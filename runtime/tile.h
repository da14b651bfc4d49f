// Register tiles: a few rows of input times a few panels of weights. Every product in a model runs here.
//
// Each sum is taken in the order of its inputs, whatever the tile's shape. So no result depends on how rows
// and columns were divided among tiles, chunks or threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/operands.h"
#include "runtime/products.h"
#include "runtime/simd.h"

#if TENON_CORTEX_M
#include "runtime/cortex_m/integer_tiles.h"
// With so few sums in a tile, a call and its strides in memory would cost as much as the products.
#define TENON_TILE TENON_INLINE
#else
#define TENON_TILE HWY_NOINLINE HWY_FLATTEN
#endif

namespace tenon::rt::inline HWY_NAMESPACE {

/// Lines that are read `once` bypass the outer caches, which then keep activations and keys. Only on AMD's
/// processors, where it was measured: others may drop such a line before it is used.
template <int kLines>
TENON_INLINE void prefetch(const std::uint8_t* first, std::size_t stride, bool once) {
  if (HWY_TARGET == HWY_AVX3_ZEN4 && once) {
    TENON_UNROLL
    for (int line = 0; line < kLines; ++line) __builtin_prefetch(first + (line * stride), 0, 0);
  } else if (kLanes > 1 && !kMicrocontroller) {
    TENON_UNROLL
    for (int line = 0; line < kLines; ++line) __builtin_prefetch(first + (line * stride));
  }
}

inline constexpr int kPanelVectors = kPanelOutputs / kLanes;

/// Of a tile on this target.
inline constexpr int kMostRows = kMicrocontroller ? 2 : kTileRows;

/// The format whose products serve `format`.
constexpr Format tile_format(Format format) {
  return format == Format::kInt4 && !kMultipliesCodes ? Format::kInt8 : format;
}

template <Format kFormat, int kRows, int kVectors>
class Tile {
 public:
  /// `first` counts vectors of outputs from the first panel, and is a multiple of kVectors.
  /// g++ keeps the sums in registers only if all is inlined early and no lambda captures another.
  static TENON_TILE void run(const Operands& operands, int first) {
    Tile tile(operands, first);
    if constexpr (is_quantised(kFormat)) {
      tile.run_groups(operands);
    } else {
      tile.run_plain(operands);
    }
  }

 private:
  using Step = Product<tile_format(kFormat)>;
  // A full tile is bound by its products, and is nearly always one of many on weights that are in the cache.
  // It fetches only one stream, for those to come.
  static constexpr bool kPrefetches = kRows != kTileRows || kFormat != tile_format(kFormat);

  TENON_INLINE Tile(const Operands& operands, int first)
      : input_(operands.rows),
        run_sums_(operands.run_sums),
        row_bytes_(operands.row_bytes),
        line_(operands.panels + (first / kPanelVectors * operands.panel_bytes) +
              (first % kPanelVectors * kLanes * kWordBytes)),
        panel_bytes_(operands.panel_bytes),
        lookahead_(operands.lookahead),
        turn_(line_ + lookahead_.turn),
        out_(operands.sums + (first * kLanes)),
        out_stride_(is_quantised(kFormat) ? kStripOutputs : operands.sums_stride) {}

  template <class Body>
  static TENON_INLINE void for_sums(const Body& body) {
    TENON_UNROLL
    for (int row = 0; row < kRows; ++row) {
      TENON_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) body(row, vector);
    }
  }

  TENON_INLINE Floats load_out(int row, int vector) const {
    return load(out_ + (row * out_stride_), Lanes{vector * kLanes});
  }
  TENON_INLINE void store_out(int row, int vector, Floats x) const {
    store(out_ + (row * out_stride_), Lanes{vector * kLanes}, x);
  }

  TENON_INLINE void load_line(Words (&words)[kVectors], std::size_t line_bytes) {
    if constexpr (kPrefetches) {
      const std::uint8_t* ahead = line_ + (line_ < turn_ ? lookahead_.near : lookahead_.far);
      prefetch<divide_up(kVectors, kPanelVectors)>(ahead, panel_bytes_, lookahead_.once);
    } else {
      __builtin_prefetch(line_ + lookahead_.far, 0, 2);
    }
    TENON_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) {
      const std::uint8_t* panel = line_ + (vector / kPanelVectors * panel_bytes_);
      words[vector] = load_words(panel + (vector % kPanelVectors * kLanes * kWordBytes));
    }
    line_ += line_bytes;
  }

  /// Adds the products of the next word of each row.
  TENON_INLINE void add(const Words (&weights)[kVectors]) {
    TENON_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Words input = read<std::uint32_t>(input_ + (row * row_bytes_));
      TENON_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) {
        sums_[row][vector] = Step::add(sums_[row][vector], weights[vector], input);
        sums_[row][vector].pin();
      }
    }
    input_ += kWordBytes;
  }

  /// Adds one line, whose words `decode(word, vector, step)` turns into weights.
  template <int kSteps, class Decode>
  TENON_INLINE void add_line(std::size_t line_bytes, const Decode& decode) {
    Words words[kVectors];
    load_line(words, line_bytes);
    TENON_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      Words weights[kVectors];
      TENON_UNROLL
      for (int vector = 0; vector < kVectors; ++vector) weights[vector] = decode(words[vector], vector, step);
      add(weights);
    }
  }

  TENON_INLINE void add_plain_lines(int inputs, std::size_t line_bytes) {
    const std::uint8_t* end = line_ + (inputs / inputs_per_word(kFormat) * line_bytes);
    do {
      add_line<Step::kSteps>(line_bytes, [](Words word, int, int step) { return Step::weights(word, step); });
    } while (line_ != end);
  }

  TENON_INLINE void add_int4_lines(int inputs) {
    Words picks[kVectors];
    load_line(picks, kLineBytes);
    if constexpr (kMultipliesCodes) add_lowest(picks, inputs / kRunInputs);
    for (int run = 0; run < inputs / kRunInputs; ++run) {
      if constexpr (kMultipliesCodes) {
        add_run_of_codes(picks, run);
      } else {
        add_run_of_bytes(picks, run);
      }
    }
  }

  TENON_INLINE void add_run_of_bytes(const Words (&picks)[kVectors], int run) {
    Int4Grid grids[kVectors];
    TENON_UNROLL
    for (int vector = 0; vector < kVectors; ++vector) grids[vector] = Int4Grid(picks[vector], run);
    for (int line = 0; line < kRunLines; ++line) {
      add_line<2>(kLineBytes, [&](Words word, int vector, int step) {
        return Step::weights(grids[vector].weights(word, step), 0);
      });
    }
  }

  /// With `add_lowest`, this gives the same integers as the above.
  TENON_INLINE void add_run_of_codes(const Words (&picks)[kVectors], int run) {
    Words halves[kRows][kVectors];
    for_sums([&](int row, int vector) { halves[row][vector] = 0; });
    for (int line = 0; line < kRunLines; ++line) {
      Words words[kVectors];
      load_line(words, kLineBytes);
      TENON_UNROLL
      for (int step = 0; step < 2; ++step, input_ += kWordBytes) {
        for_sums([&](int row, int vector) {
          halves[row][vector] = Step::add_codes(halves[row][vector], Int4Grid::codes_of(words[vector], step),
                                                read<std::uint32_t>(input_ + (row * row_bytes_)));
          halves[row][vector].pin();
        });
      }
    }
    for_sums([&](int row, int vector) {
      sums_[row][vector] =
          Step::add(sums_[row][vector], Int4Grid(picks[vector], run).steps(), halves[row][vector]);
    });
  }

  /// Adds what the codes leave out: each grid's lowest weight times the sum of its run, two runs at a time.
  TENON_INLINE void add_lowest(const Words (&picks)[kVectors], int runs) {
    for (int run = 0; run < runs; run += 2, run_sums_ += kWordBytes) {
      for_sums([&](int row, int vector) {
        sums_[row][vector] = Step::add(sums_[row][vector], Int4Grid::lowest_of_two(picks[vector], run),
                                       read<std::uint32_t>(run_sums_ + (row * row_bytes_)));
        sums_[row][vector].pin();
      });
    }
  }

  TENON_INLINE void run_plain(const Operands& operands) {
    // In one long chain of f32 sums, a massive input early on would swallow the small ones after it.
    constexpr int kChainInputs = kFormat == Format::kBf16 ? 256 : 128;
    bool resume = operands.resume;
    for (int left = operands.inputs; left > 0; left -= kChainInputs, resume = true) {
      for_sums([&](int row, int vector) { sums_[row][vector] = 0; });
      add_plain_lines(smaller(left, kChainInputs), operands.line_bytes);
      if (resume) {
        for_sums([&](int row, int vector) {
          store_out(row, vector, load_out(row, vector) + as_floats(sums_[row][vector]));
        });
      } else {
        for_sums([&](int row, int vector) { store_out(row, vector, as_floats(sums_[row][vector])); });
      }
    }
  }

  TENON_INLINE GroupScale group_of(const std::uint8_t* scales, int row) const {
    return read<GroupScale>(scales + (row * row_bytes_));
  }

  TENON_INLINE void run_groups(const Operands& operands) {
    bool resume = operands.resume;
    const std::uint8_t* scales = operands.scales;
    for (int left = operands.inputs; left > 0;
         left -= operands.group_inputs, scales += sizeof(GroupScale), resume = true) {
      for_sums([&](int row, int vector) {
        sums_[row][vector] = Step::kNeedsOffset ? group_of(scales, row).offset : 0;
      });
      if constexpr (kFormat == Format::kInt4) {
        for (int inputs = smaller(left, operands.group_inputs); inputs > 0; inputs -= kPickInputs) {
          add_int4_lines(smaller(inputs, kPickInputs));
        }
      } else {
        add_plain_lines(smaller(left, operands.group_inputs), kLineBytes);
      }
      float row_scales[kRows];
      TENON_UNROLL
      for (int row = 0; row < kRows; ++row) row_scales[row] = group_of(scales, row).scale;
      if (resume) {
        for_sums([&](int row, int vector) {
          store_out(row, vector,
                    multiply_add(as_floats(sums_[row][vector]), row_scales[row], load_out(row, vector)));
        });
      } else {
        for_sums([&](int row, int vector) {
          store_out(row, vector, as_floats(sums_[row][vector]) * row_scales[row]);
        });
      }
    }
  }

  static TENON_INLINE Floats as_floats(Floats sums) { return sums; }
  static TENON_INLINE Floats as_floats(Ints sums) { return hn::ConvertTo(Tag<float>(), *sums); }

  Step::Sums sums_[kRows][kVectors];
  const std::uint8_t* input_;
  const std::uint8_t* run_sums_;
  std::size_t row_bytes_;
  const std::uint8_t* line_;
  std::size_t panel_bytes_;
  Lookahead lookahead_;
  const std::uint8_t* turn_;
  float* out_;
  std::size_t out_stride_;
};

/// The most vectors, up to 4 and dividing those of `panels` panels, whose tile fits the registers.
constexpr int tile_vectors(Format format, int rows, int panels) {
  if (kMicrocontroller) {
    // Helium has 8 vector registers. Without it, there are 32 for floats and about 8 free ones for integers.
    const bool integers = format == Format::kInt16 || format == Format::kByteKeys;
    return kLanes > 1 ? (integers ? 1 : 2) : (integers ? 2 : 8);
  }
  const bool splits_signs = format == Format::kInt8 && kMultipliesCodes;  // The same targets do both.
  // Beside its sums a vector needs its weights, and the line and the grid that they were decoded from.
  const int per_vector = rows + (format == Format::kInt4 ? 4 : splits_signs ? 2 : 1);
  const bool whole_panels = kPanelVectors == 1;
  for (int vectors = 4; vectors > 1; --vectors) {
    if (panels * kPanelVectors % vectors == 0 && (whole_panels || vectors != 3) &&
        vectors * per_vector < HWY_REGISTERS) {
      return vectors;
    }
  }
  return 1;
}

/// Multiplies `rows` rows, at most `kMaxRows`, by the `kPanels` panels from `panel` on.
template <Format kFormat, int kPanels, int kMaxRows>
  requires(!kMicrocontroller || !is_quantised(kFormat))
TENON_INLINE void multiply_panels(const Operands& operands, int rows, int panel = 0) {
  if constexpr (kMaxRows > 1) {
    if (rows < kMaxRows) return multiply_panels<kFormat, kPanels, kMaxRows - 1>(operands, rows, panel);
  }
  constexpr int kVectors = tile_vectors(kFormat, kMaxRows, kPanels);
  const int outputs =
      kMicrocontroller ? smaller(operands.outputs, kPanels * kPanelOutputs) : kPanels * kPanelOutputs;
  for (int first = 0; first * kLanes < outputs; first += kVectors) {
    Tile<kFormat, kMaxRows, kVectors>::run(operands, (panel * kPanelVectors) + first);
  }
}

#if TENON_CORTEX_M
template <Format kFormat, int kPanels, int kMaxRows>
  requires(is_quantised(kFormat) && kMaxRows == 1)
TENON_INLINE void multiply_panels(const Operands& operands, int /*rows*/) {
  multiply_row<kFormat>(operands);
}
#endif

}  // namespace tenon::rt::inline HWY_NAMESPACE
