// Where the length of each token axis comes from.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/graph.h"

namespace tenon::codegen {

struct TokenAxis {
  static constexpr int kFixed = -2;

  Axis axis;
  /// kNone if the caller gives the length, and kFixed if that is always the bound. Otherwise the place of the
  /// axis whose length L gives this one's: (L + spare) / stride + 1, or none where L + spare is negative.
  int source = kNone;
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
};

TokenAxes find_token_axes(const Graph& graph);

/// The number of rows of the smallest table that reads the ids of the node `tokens`.
int vocabulary_of(const Graph& graph, int tokens);

}  // namespace tenon::codegen
