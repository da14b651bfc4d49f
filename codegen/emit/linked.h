// NAME.linked.cpp: what a program without files carries in its own image.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/emit/api.h"
#include "codegen/emit/writer.h"

namespace tenon::codegen {

/// What each id adds to a text. It is empty for a model without one.
struct Vocabulary {
  std::vector<std::string> pieces;
  bool drops_leading_space = false;

  [[nodiscard]] std::size_t table_bytes() const;
};

/// Programs reach their constants by 32-bit offsets, so a larger image has to stay a file.
inline bool can_link(const Plan& plan) { return plan.weights.bytes < (std::size_t{1} << 31); }

/// The header's part.
void declare_linked(const Api& api, const Vocabulary& vocabulary, Writer& out);

/// `checksum` is that of NAME.weights.
std::string emit_linked(const Api& api, const Vocabulary& vocabulary, std::uint64_t checksum);

}  // namespace tenon::codegen
