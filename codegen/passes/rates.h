// How often each value changes. Prefill, decode and all hoisting follow from this.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/graph.h"

namespace tenon::codegen {

enum class Rate : std::uint8_t {
  kConstant,  ///< Computed when the weights are packed.
  kEncode,    ///< Once for each whole input.
  kToken,     ///< For each token of the streamed axis.
  kPair,      ///< Inside attention, for each query and key.
};

struct Rates {
  std::vector<Rate> rate;
  /// The loop from one pass of which to the next the value differs, if any.
  std::vector<int> varies_in;
  /// The loop that computes it. A carry is set before its loop, and a repeat's value is computed inside.
  std::vector<int> runs_in;

  [[nodiscard]] bool is_constant(int id) const { return rate[id] == Rate::kConstant; }
  [[nodiscard]] bool run_together(int a, int b) const {
    return rate[a] == rate[b] && runs_in[a] == runs_in[b];
  }
};

Rates find_rates(const Graph& graph);

}  // namespace tenon::codegen
