// Bounds on a model's size, far above any real one. They keep rows within an int and offsets within 64 bits.
#pragma once

#include <optional>

#include "codegen/graph.h"

namespace tenon::codegen {

inline constexpr int kMaxExtent = 1 << 24;  ///< Also of the elements that a value has for one token.
inline constexpr int kMaxLayers = 1024;
inline constexpr int kMaxTokens = 1 << 30;

/// Throws, with the value that is too large, before any pass computes with its size.
void require_within_limits(const Graph& graph, std::optional<int> context);

}  // namespace tenon::codegen
