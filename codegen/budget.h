// Fits a model into so much RAM and flash.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "codegen/compile.h"

namespace tenon::codegen {

struct Budget {
  std::optional<std::uint64_t> ram;    ///< For state, one thread's scratch and the stack.
  std::optional<std::uint64_t> flash;  ///< For weights, text and code.
  std::size_t text_bytes = 0;
};

/// What only a compiler can tell about a plan.
struct Compiled {
  std::size_t code_bytes = 0;
  std::size_t stack_bytes = 0;
  std::string compiler_version;
};

struct Fitted {
  Plan plan;
  std::optional<Compiled> compiled;
};

/// Gives nothing where there is no compiler to ask.
using Measure = std::function<std::optional<Compiled>(const Plan&)>;

/// Plans with the largest chunk that fits, unless `options` name one. If nothing fits, it throws an Error
/// with a table of what takes the room, and with options that would fit.
Fitted compile_within(const Budget& budget, const Graph& graph, const Options& options,
                      const WeightSource& weights, const Measure& measure);

}  // namespace tenon::codegen
