#pragma once

#include <cstdint>
#include <span>

#include "runtime/layout.h"

namespace tenon::codegen {

/// Encodes up to 16 rows of weights, one for each output, as a panel of `matrix`. `factors` are the matrix's
/// own, if it is quantised. The bytes are the same on every machine.
void encode_panel(const layout::Matrix& matrix, std::span<const float> rows, std::span<const float> factors,
                  std::uint8_t* panel);

}  // namespace tenon::codegen
