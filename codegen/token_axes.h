// Where the length of each token axis comes from.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/graph.h"

namespace tenon::codegen {

struct TokenAxis {
  enum class Length : std::uint8_t {
    kGiven,    ///< By the caller.
    kFixed,    ///< Always the bound.
    kDerived,  ///< From the length L of `source`: (L + spare) / stride + 1, or 0 if L + spare is negative.
  };

  Axis axis;
  Length length = Length::kGiven;
  int source = kNone;  ///< A place among the axes.
  int spare = 0;
  int stride = 1;
  friend bool operator==(const TokenAxis&, const TokenAxis&) = default;
};

/// Sources come before the axes that derive from them.
struct TokenAxes {
  std::vector<TokenAxis> all;

  [[nodiscard]] int place_of(Axis axis) const;
  /// Fills in the entries that the caller does not give. `lengths` has one for each axis.
  void derive(std::vector<std::int64_t>& lengths) const;
  /// The fewest tokens on `axis` that leave one on each axis that derives from it.
  [[nodiscard]] int shortest(Axis axis) const;
  /// The largest bound of the other axes, or 0 if there is none.
  [[nodiscard]] int longest_besides(Axis axis) const;
};

TokenAxes find_token_axes(const Graph& graph);

/// The number of rows of the smallest table that reads the ids of the node `tokens`.
int vocabulary_of(const Graph& graph, int tokens);

}  // namespace tenon::codegen
