// What a tile is given.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/simd.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// Where to prefetch, in bytes from each line that is read: `near` within a panel, and `far` for the lines
/// from `turn` bytes on, so that each of the streams runs on into its next panel.
struct Lookahead {
  std::ptrdiff_t near = 0;
  std::ptrdiff_t far = 0;
  std::ptrdiff_t turn = 0;
  bool once = false;  ///< The lines will be gone from the caches before they are read again.
};

/// sums[row][output] (+)= the sum over `inputs` inputs of rows[row][input] x panels[output][input].
struct Operands {
  const std::uint8_t* rows;
  std::size_t row_bytes;
  const std::uint8_t* panels;
  std::size_t panel_bytes;
  int inputs;  ///< A whole number of words, and of runs if quantised.
  float* sums;
  std::size_t sums_stride;              ///< kStripOutputs if quantised, which saves a register for each row.
  int outputs = INT32_MAX;              ///< No more are read, so tiles may leave the rest out.
  bool resume = false;                  ///< Whether to add to the sums that are there.
  std::size_t line_bytes = kLineBytes;  ///< From one line of a panel to the next, for formats without groups.
  const std::uint8_t* scales = nullptr;  ///< The first row's first GroupScale, if quantised.
  int group_inputs = 0;
  const std::uint8_t* run_sums = nullptr;  ///< The first row's first, if int4.
  Lookahead lookahead{};
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
