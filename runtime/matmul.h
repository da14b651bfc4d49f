// Divides a matrix product into tiles and among threads, and hands each tile's sums to generated code.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/pack.h"
#include "runtime/pass.h"
#include "runtime/products.h"
#include "runtime/tile.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// The sums of some rows with at most a strip of panels, kStripOutputs floats a row.
struct StripSums {
  const float* values;
  Rows rows;
  Rows panels;
};

/// One product, with its epilogue behind a pointer so that all of a model's products share one set of tiles.
template <Format kFormat, int kMaxRows>
struct Multiplication {
  Matrix layout;
  const std::uint8_t* weights;
  const std::uint8_t* input;
  Rows rows;
  void (*finish)(const void* closure, const StripSums& sums);
  const void* closure;

  void run(const Pass& pass) const {
    // Below this many bytes of weights, times rows, waking a thread costs more than it saves.
    constexpr std::size_t kTaskBytes = std::size_t{32} * 1024;
    const auto worthwhile =
        static_cast<int>(smaller<std::size_t>(divide_up(layout.bytes(), kTaskBytes), 1024)) *
        smaller(rows.count(), 1024);
    if (rows.count() <= kStreamRows) {
      const int couples = divide_up(layout.panels, 2);  // A gate and its value stay together.
      const int tasks = smaller(smaller(worthwhile, couples), pass.threads.count);
      parallel_for(pass, tasks, [&](int task, std::uint8_t* own) {
        const Rows mine = share(couples, task, tasks);
        stream({2 * mine.begin, smaller(2 * mine.end, layout.panels)}, floats(own));
      });
    } else if constexpr (kMaxRows > kStreamRows) {
      const int tiles = divide_up(rows.count(), kTileRows);
      const int strips = divide_up(layout.panels, kStripPanels);
      // Several tasks a thread even out threads of unequal speed, but each cut through a strip reads it
      // twice.
      const int tasks = smaller(worthwhile, pass.threads.count * smaller(divide_up(strips, 8), 16));
      parallel_for(pass, tasks, [&](int task, std::uint8_t* own) {
        const Rows mine = share(strips * tiles, task, tasks);
        for (int strip = mine.begin / tiles; strip * tiles < mine.end; ++strip) {
          const auto row_of = [&](int tile) {
            return smaller(rows.begin + (larger(tile - (strip * tiles), 0) * kTileRows), rows.end);
          };
          in_blocks(strip_from(strip * kStripPanels, layout.panels), {row_of(mine.begin), row_of(mine.end)},
                    own);
        }
      });
    }
  }

 private:
  static Rows strip_from(int panel, int end) { return {panel, smaller(panel + kStripPanels, end)}; }

  /// The inputs from `first_input` on, of the rows and panels from the given ones on.
  [[nodiscard]] Operands operands(int row, int panel, int first_input, int inputs, float* sums) const {
    constexpr int kSteps = Product < is_quantised(kFormat) ? Format::kInt8 : kFormat > ::kSteps;
    constexpr int kInputBytes = is_quantised(kFormat) ? 1 : kSteps * kWordBytes / inputs_per_word(kFormat);
    const std::uint8_t* packed = input + (row * layout.row_bytes());
    return {.rows = packed + (first_input * kInputBytes),
            .row_bytes = layout.row_bytes(),
            .panels = weights + layout.panel_offset(panel) + layout.bytes_before(first_input),
            .panel_bytes = layout.panel_bytes(),
            .inputs = inputs,
            .sums = sums,
            .sums_stride = kStripOutputs,
            .resume = first_input > 0,
            .scales = packed + layout.padded_inputs() + (first_input / kGroupInputs * sizeof(GroupScale))};
  }

  template <Format kTileFormat, int kRows>
  static void multiply_strip(Operands operands, int row_count, int panels) {
    if (panels == kStripPanels) return multiply_panels<kTileFormat, kStripPanels, kRows>(operands, row_count);
    for (; panels > 0; --panels, operands.panels += operands.panel_bytes, operands.sums += kPanelOutputs) {
      multiply_panels<kTileFormat, 1, kRows>(operands, row_count);
    }
  }

  /// Few rows: each weight is read once, straight from the image.
  void stream(Rows panels, float* sums) const {
    for (int panel = panels.begin; panel < panels.end; panel += kStripPanels) {
      const Rows strip = strip_from(panel, panels.end);
      Operands whole = operands(rows.begin, panel, 0, layout.padded_inputs(), sums);
      whole.ahead = layout.panel_bytes() > 8192
                        ? 1024
                        : static_cast<std::ptrdiff_t>(kStripPanels * layout.panel_bytes());
      multiply_strip<kFormat, smaller(kMaxRows, kStreamRows)>(whole, rows.count(), strip.count());
      finish(closure, {sums, rows, strip});
    }
  }

  /// Many rows: a block of one strip stays in cache while all rows visit it. int4 is unpacked once for them
  /// all.
  void in_blocks(Rows strip, Rows mine, std::uint8_t* own) const {
    constexpr Format kTileFormat = kFormat == Format::kInt4 ? Format::kInt8 : kFormat;
    const int all_inputs = layout.padded_inputs();
    const bool one_block = layout.block_inputs() == all_inputs;
    for (int first = 0; first < all_inputs; first += layout.block_inputs()) {
      const int inputs = smaller(layout.block_inputs(), all_inputs - first);
      const std::size_t unpacked_panel_bytes = static_cast<std::size_t>(inputs) * kPanelOutputs;
      if constexpr (kFormat == Format::kInt4) {
        for (int panel = 0; panel < strip.count(); ++panel) {
          unpack(own + (panel * unpacked_panel_bytes),
                 operands(0, strip.begin + panel, first, inputs, nullptr).panels, inputs);
        }
      }
      for (int row = mine.begin; row < mine.end; row += kTileRows) {
        const Rows tile{row, smaller(row + kTileRows, mine.end)};
        float* sums =
            floats(own + layout.unpacked_bytes()) + (one_block ? 0 : (row - mine.begin) * kStripOutputs);
        Operands block = operands(row, strip.begin, first, inputs, sums);
        if constexpr (kFormat == Format::kInt4) {
          block.panels = own;
          block.panel_bytes = unpacked_panel_bytes;
        }
        multiply_strip<kTileFormat, kTileRows>(block, tile.count(), strip.count());
        if (first + inputs == all_inputs) finish(closure, {sums, tile, strip});
      }
    }
  }

  /// Rewrites `inputs` inputs of an int4 panel as the lines of an int8 one.
  static void unpack(std::uint8_t* to, const std::uint8_t* from, int inputs) {
    const std::uint8_t* picks = nullptr;
    for (int run = 0; run < inputs / kRunInputs;
         ++run, from += kRunLines * kLineBytes, to += 2 * kRunLines * kLineBytes) {
      const int within = run % (kGroupInputs / kRunInputs);
      if (within == 0) {
        picks = from;
        from += kLineBytes;
      }
      for (int offset = 0; offset < kLineBytes; offset += kLanes * kWordBytes) {
        const Int4Grid grid(load_words(picks + offset), within);
        TENON_UNROLL
        for (int line = 0; line < kRunLines; ++line) {
          const Words word = load_words(from + (line * kLineBytes) + offset);
          store_words(to + (2 * line * kLineBytes) + offset, grid.weights(word, 0));
          store_words(to + (((2 * line) + 1) * kLineBytes) + offset, grid.weights(word, 1));
        }
      }
    }
  }
};

/// What becomes of the next `kWidth` outputs of a matrix: `body(row, lanes, sums)`. With two ways, the panels
/// of two projections take turns, and the body gets the sums of both.
template <int kWidth, int kWays, class Body>
struct Outputs {
  static constexpr int kPanels = kWays * divide_up(kWidth, kPanelOutputs);
  Body body;

  template <class Packed>
  TENON_INLINE void finish(Packed weights, int first_panel, const StripSums& sums) const {
    const int end = smaller(sums.panels.end, first_panel + kPanels);
    for (int panel = larger(sums.panels.begin, first_panel); panel < end; panel += kWays) {
      const int column = (panel - first_panel) / kWays * kPanelOutputs;
      const auto finish_lanes = [&]<int kCount>(Lanes<kCount> i) {
        const auto scale_of = [&](int way) {
          return load(floats(weights.bytes + Packed::kLayout.panel_offset(panel + way)), Lanes{i.first});
        };
        const float* values = sums.values + ((panel - sums.panels.begin) * kPanelOutputs);
        const auto sum_of = [&](int way) {
          const Floats sum = load(values + (way * kPanelOutputs), Lanes{i.first});
          return is_quantised(Packed::kLayout.format) ? sum * scale_of(way) : sum;
        };
        for (int row = sums.rows.begin; row < sums.rows.end; ++row, values += kStripOutputs) {
          if constexpr (kWays == 1) {
            body(row, Lanes<kCount>{column + i.first}, sum_of(0));
          } else {
            body(row, Lanes<kCount>{column + i.first}, sum_of(0), sum_of(1));
          }
        }
      };
      if (kWidth % kPanelOutputs == 0 || column + kPanelOutputs <= kWidth) {
        for_lanes<kPanelOutputs>(finish_lanes);
      } else {
        for_lanes<kWidth % kPanelOutputs>(finish_lanes);
      }
    }
  }
};

template <int kWidth, int kWays = 1, class Body>
TENON_INLINE Outputs<kWidth, kWays, Body> outputs(Body body) {
  return {body};
}

/// Multiplies up to `kMaxRows` packed rows by `weights`. The `parts` cover its outputs in order.
template <int kMaxRows, std::size_t kRowBytes, Format kFormat, int kInputs, int kPanels, class... Parts>
void matmul(const Pass& pass, Rows rows, PackedRows<kRowBytes> input,
            Weights<kFormat, kInputs, kPanels> weights, const Parts&... parts) {
  static_assert((Parts::kPanels + ...) == kPanels && kRowBytes == weights.kLayout.row_bytes());
  const auto finish = [&](const StripSums& sums) {
    int first_panel = 0;
    ((parts.finish(weights, first_panel, sums), first_panel += Parts::kPanels), ...);
  };
  using Finish = decltype(finish);
  // Past kStreamRows the bound makes no difference, so such products share their code.
  const Multiplication<kFormat, smaller(kMaxRows, kStreamRows + 1)> product{
      .layout = weights.kLayout,
      .weights = weights.bytes,
      .input = input.bytes,
      .rows = rows,
      .finish = [](const void* closure,
                   const StripSums& sums) { (*static_cast<const Finish*>(closure))(sums); },
      .closure = &finish};
  product.run(pass);
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
