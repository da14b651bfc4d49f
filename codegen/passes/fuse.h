// Decides which values are stored, and which are computed where they are read.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/graph.h"
#include "codegen/passes/rates.h"

namespace tenon::codegen {

enum class Role : std::uint8_t {
  kUnneeded,  ///< A constant that only other constants, or packed matrices, come from.
  kGiven,     ///< Read from the caller's memory or from the weight image.
  kAlias,     ///< Its input's memory, or a part of it, under another shape.
  kInline,    ///< Computed inside whatever reads it.
  kRoot,      ///< Computed by a step of its own, along with all that is inlined into it.
};

struct Fusion {
  std::vector<Role> role;
  /// For a root that is the epilogue of a product: its one or two projections, of one pack. It may be its
  /// own.
  std::vector<std::vector<int>> projections;

  /// The roots and given values that computing `root` reads.
  [[nodiscard]] std::vector<int> sources(const Graph& graph, int root) const;
  /// `root` and all that is computed inside it, in the order of the graph.
  [[nodiscard]] std::vector<int> region(const Graph& graph, int root) const;
};

/// Whether a node is a ring, which later tokens read.
bool holds_state(const Node& node);

/// Whether a node moves on the value of an input unchanged, into memory that is special to it.
bool is_copy(const Node& node);

/// The inputs whose values a node reads at run time: neither a packed matrix nor a repeat's carry.
std::vector<int> data_inputs(const Node& node);

Fusion fuse(const Graph& graph, const Rates& rates);

}  // namespace tenon::codegen
