// Puts the roots in order and groups them into kernels, each of which ends with a barrier.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/graph.h"
#include "codegen/passes/fuse.h"
#include "codegen/passes/rates.h"

namespace tenon::codegen {

struct Kernel {
  enum class Kind : std::uint8_t {
    kRows,       ///< For each row, one root after another.
    kProduct,    ///< One matrix product; the roots are its epilogues, in the order of its outputs.
    kAttention,  ///< One root.
    kTap,        ///< One root.
  };

  Kind kind{};
  std::vector<int> roots;
  Rate rate{};
  int loop = kNone;   ///< Neighbouring kernels of one rate and loop form that loop's body.
  int sweep = kNone;  ///< Neighbouring kernels of one sweep all run on a chunk of rows before the next chunk.
  Axis tokens;        ///< What it runs over; a single row if there is none.
  /// After it, in the last pass of its loop, only rows whose outputs are wanted go on.
  bool ends_state = false;
};

/// The kernels that encode, then those of a step.
std::vector<Kernel> schedule(const Graph& graph, const Rates& rates, const Fusion& fusion);

/// The value in whose memory `value` lies: a loop's result is its carry.
int holder_of(const Graph& graph, int value);

/// Whether `reader` reads other rows of `source` than the one that it computes.
bool reads_across_rows(const Graph& graph, int reader, int source);

/// Whether one kernel must be done with all rows before the other starts on any.
bool need_barrier(const Graph& graph, const Fusion& fusion, const Kernel& earlier, const Kernel& later);

}  // namespace tenon::codegen
