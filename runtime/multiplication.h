// Divides a matrix product into tiles and among threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/pass.h"
#include "runtime/products.h"
#include "runtime/tile.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// The sums of some rows with at most a strip of panels, kStripOutputs floats a row. On a
/// microcontroller, of one row.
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
  const std::uint8_t* input;  ///< The first of `rows`.
  Rows rows;
  void (*finish)(const void* closure, const StripSums& sums);
  const void* closure;
  tenon_hint upcoming;

  void run(const Pass& pass) const {
    if constexpr (kMicrocontroller) {
      run_alone(floats(pass.thread_scratch));
    } else {
      run_together(pass);
    }
  }

 private:
  static constexpr Format kTileFormat = tile_format(kFormat);
  // A smaller matrix is done before a burst of prefetches would pay.
  static constexpr std::size_t kSmallBytes = std::size_t{128} << 10;
  // The caller is this far into its share by the time that a worker starts.
  static constexpr std::size_t kHeadStartBytes = std::size_t{32} << 10;

  /// For one core with no cache to plan for. All rows visit a strip in turn, in case flash has a small one.
  HWY_NOINLINE void run_alone(float* sums) const {
    constexpr int kRows = is_quantised(kFormat) ? 1 : smaller(kMaxRows, kMostRows);
    Operands block = operands(rows.begin, 0, 0, layout.padded_inputs(), sums);
    const std::size_t scales_offset = block.scales - block.rows;
    const std::size_t run_sums_offset = block.run_sums - block.rows;
    for (int panel = 0; panel < layout.panels;
         panel += kStripPanels, block.panels += kStripPanels * block.panel_bytes) {
      const Rows strip = strip_from(panel, layout.panels);
      block.outputs = strip.count() * kPanelOutputs;
      for (int row = rows.begin; row < rows.end; row += kRows) {
        const Rows tile{row, smaller(row + kRows, rows.end)};
        block.rows = input + ((row - rows.begin) * block.row_bytes);
        block.scales = block.rows + scales_offset;
        block.run_sums = block.rows + run_sums_offset;
        multiply_panels<kFormat, kStripPanels, kRows>(block, tile.count());
        for (int done = 0; done < smaller(tile.count(), kRows); ++done) {
          finish(closure, {sums + (done * kStripOutputs), {row + done, row + done + 1}, strip});
        }
      }
    }
  }

  /// From how many rows a thread it pays to read all the weights itself, so that no activation changes cores.
  [[nodiscard]] int rows_worth_owning(const Pass& pass) const {
    // Larger matrices have so many outputs that where the activations lie no longer matters.
    if (layout.bytes() > std::size_t{8} << 20) return INT32_MAX;
    // Reading from memory and unpacking cost 3% with 128 rows. From the caches, reading is hidden with a few.
    return kFormat == kTileFormat && pass.weights_bytes <= kUsualCacheBytes ? 4 : 128;
  }

  void run_together(const Pass& pass) const {
    // Below this many bytes of weights, times rows, waking a thread costs more than it saves.
    constexpr std::size_t kTaskBytes = std::size_t{32} * 1024;
    const auto worthwhile =
        static_cast<int>(smaller<std::size_t>(divide_up(layout.bytes(), kTaskBytes), 1024)) *
        smaller(rows.count(), 1024);
    if (rows.count() <= kStreamRows) return divide_panels(pass, worthwhile);
    if constexpr (kMaxRows > kStreamRows) {
      if (rows.count() / pass.thread_count() >= rows_worth_owning(pass)) return divide_rows(pass);
      divide_strips(pass, worthwhile);
    }
  }

  /// One unbroken run of panels for each thread, so that its prefetches are never wasted.
  void divide_panels(const Pass& pass, int most_tasks) const {
    const int couples = divide_up(layout.panels, 2);  // A gate and its value stay together.
    const int tasks = smaller(smaller(most_tasks, couples), pass.thread_count());
    const auto early_couples = static_cast<int>(kHeadStartBytes / (2 * layout.panel_bytes()));
    const int head_start = tasks > 1 ? smaller(early_couples, couples - tasks) : 0;
    const bool once = pass.outgrows_caches();
    parallel_for(pass, tasks, [=, *this](int task, std::uint8_t* own) {
      prefetch<3>(static_cast<const std::uint8_t*>(closure), kLineBytes, false);
      const Rows mine = share(couples - head_start, task, tasks);
      const int first = task == 0 ? 0 : 2 * (mine.begin + head_start);
      stream(rows, {first, smaller(2 * (mine.end + head_start), layout.panels)}, floats(own), once);
      const std::size_t each = upcoming.bytes / tasks;
      return tenon_hint{upcoming.address + (task * each), each};
    });
  }

  /// Each thread takes the rows that it has in the loops over rows too, so activations stay in its own cache.
  void divide_rows(const Pass& pass) const {
    parallel_for(pass, pass.thread_count(), [&](int task, std::uint8_t* own) {
      const Rows mine = share(rows.count(), task, pass.thread_count());
      const Rows taken{rows.begin + mine.begin, rows.begin + mine.end};
      if (taken.count() <= kStreamRows) return stream(taken, {0, layout.panels}, floats(own), false);
      for (int panel = 0; panel < layout.panels; panel += kStripPanels) {
        in_blocks(strip_from(panel, layout.panels), taken, own);
      }
    });
  }

  void divide_strips(const Pass& pass, int most_tasks) const {
    const int tiles = divide_up(rows.count(), kTileRows);
    const int strips = divide_up(layout.panels, kStripPanels);
    // Several tasks a thread even out threads of unequal speed, but each cut through a strip reads it twice.
    const int tasks = smaller(most_tasks, pass.thread_count() * smaller(divide_up(strips, 8), 16));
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

  /// A panel of the block that follows that of `strip` at `first_input`. It may lie past the matrix.
  [[nodiscard]] std::uintptr_t next_block(Rows strip, int first_input, int panel) const {
    const int next = first_input + layout.block_inputs();
    const std::size_t offset = next < layout.padded_inputs()
                                   ? layout.panel_offset(strip.begin + panel) + layout.bytes_before(next)
                                   : layout.panel_offset(strip.end + panel);
    return reinterpret_cast<std::uintptr_t>(weights) + offset;
  }

  static Rows strip_from(int panel, int end) { return {panel, smaller(panel + kStripPanels, end)}; }

  /// The inputs from `first_input` on, of the rows and panels from the given ones on.
  [[nodiscard]] Operands operands(int row, int panel, int first_input, int inputs, float* sums) const {
    constexpr int kSteps = Product<kTileFormat>::kSteps;
    constexpr int kInputBytes = is_quantised(kFormat) ? 1 : kSteps * kWordBytes / inputs_per_word(kFormat);
    const std::uint8_t* packed = input + ((row - rows.begin) * layout.row_bytes());
    return {
        .rows = packed + (first_input * kInputBytes),
        .row_bytes = layout.row_bytes(),
        .panels = weights + layout.panel_offset(panel) + layout.bytes_before(first_input),
        .panel_bytes = layout.panel_bytes(),
        .inputs = inputs,
        .sums = sums,
        .sums_stride = kStripOutputs,
        .resume = first_input > 0,
        .scales =
            packed + layout.padded_inputs() + (first_input / layout.group_inputs() * sizeof(GroupScale)),
        .group_inputs = layout.group_inputs(),
        .run_sums = packed + layout.run_sums_offset() + (first_input / kRunInputs * sizeof(std::int16_t))};
  }

  /// A copy of `operands` would load what was just stored, and so wait for the epilogue's stores too.
  template <Format kRead, int kRows>
  static void multiply_strip(const Operands& operands, int row_count, int panels) {
    if (panels == kStripPanels) return multiply_panels<kRead, kStripPanels, kRows>(operands, row_count);
    for (int panel = 0; panel < panels; ++panel) multiply_panels<kRead, 1, kRows>(operands, row_count, panel);
  }

  /// Few rows: each weight is read once, straight from the image.
  void stream(Rows mine, Rows panels, float* sums, bool once) const {
    // Over all streams, this covers the latency of memory under load. Twice as much, or half, is slower.
    constexpr std::ptrdiff_t kAheadBytes = 10'240;
    const int streams = divide_up(tile_vectors(kFormat, mine.count(), kStripPanels), kPanelVectors);
    const auto panel_bytes = static_cast<std::ptrdiff_t>(layout.panel_bytes());
    const std::ptrdiff_t near = smaller(kAheadBytes / streams, panel_bytes);
    const auto first_line = static_cast<std::ptrdiff_t>(layout.bytes_before(0));
    const Lookahead lookahead{near, near + ((kStripPanels - 1) * panel_bytes),
                              panel_bytes - first_line - near, once};
    Operands whole = operands(mine.begin, panels.begin, 0, layout.padded_inputs(), sums);
    whole.lookahead = lookahead;
    // Nothing has asked for the first lines yet, nor for the rows, which another core may have written.
    const std::ptrdiff_t unasked = layout.bytes() < kSmallBytes ? 0 : first_line + near;
    for (std::ptrdiff_t line = 0; line < unasked; line += kLineBytes) {
      if (line < static_cast<std::ptrdiff_t>(layout.row_bytes())) prefetch<1>(whole.rows + line, 0, false);
      prefetch<kStripPanels>(whole.panels - first_line + line, panel_bytes, once);
    }
    for (int panel = panels.begin; panel < panels.end;
         panel += kStripPanels, whole.panels += kStripPanels * panel_bytes) {
      const Rows strip = strip_from(panel, panels.end);
      if (strip.end == panels.end) whole.lookahead.far = 0;
      multiply_strip<kFormat, smaller(kMaxRows, kStreamRows)>(whole, mine.count(), strip.count());
      finish(closure, {sums, mine, strip});
    }
  }

  /// Many rows: a block of one strip stays in cache while all rows visit it. int4 is unpacked just once.
  void in_blocks(Rows strip, Rows mine, std::uint8_t* own) const {
    const int all_inputs = layout.padded_inputs();
    const bool one_block = layout.block_inputs() == all_inputs;
    for (int first = 0; first < all_inputs; first += layout.block_inputs()) {
      const int inputs = smaller(layout.block_inputs(), all_inputs - first);
      const std::size_t unpacked_panel_bytes = static_cast<std::size_t>(inputs) * kPanelOutputs;
      if constexpr (kFormat != kTileFormat) {
        for (int panel = 0; panel < strip.count(); ++panel) {
          unpack(own + (panel * unpacked_panel_bytes),
                 operands(mine.begin, strip.begin + panel, first, inputs, nullptr).panels, inputs);
        }
      }
      for (int row = mine.begin; row < mine.end; row += kTileRows) {
        const Rows tile{row, smaller(row + kTileRows, mine.end)};
        float* sums =
            floats(own + layout.unpacked_bytes()) + (one_block ? 0 : (row - mine.begin) * kStripOutputs);
        Operands block = operands(row, strip.begin, first, inputs, sums);
        if constexpr (kFormat != kTileFormat) {
          block.panels = own;
          block.panel_bytes = unpacked_panel_bytes;
        }
        // The first tiles each fetch a panel of the next block, line by line: a burst would stall them.
        // A tile of fewer rows fetches all four.
        if (const int turn = (row - mine.begin) / kTileRows; turn < kStripPanels) {
          const std::uintptr_t next = next_block(strip, first, tile.count() == kTileRows ? turn : 0);
          block.lookahead.far =
              static_cast<std::ptrdiff_t>(next - reinterpret_cast<std::uintptr_t>(block.panels));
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
      const int within = run % (kPickInputs / kRunInputs);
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

}  // namespace tenon::rt::inline HWY_NAMESPACE
