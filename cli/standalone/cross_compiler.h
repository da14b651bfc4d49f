// Learns a model's code and stack on a microcontroller, by compiling it.
#pragma once

#include <optional>
#include <string>

#include "cli/flags.h"
#include "codegen/budget.h"
#include "codegen/emit/api.h"
#include "codegen/targets.h"

namespace tenon::cli {

class CrossCompiler {
 public:
  /// $TENON_CROSS_CXX, else the target's usual one. There is none for a target with an operating system.
  /// A budget cannot be kept without one.
  static std::optional<CrossCompiler> find(const codegen::Target& target, bool for_budget);

  /// Gives nothing for a model that no 32-bit address space holds.
  [[nodiscard]] std::optional<codegen::Compiled> measure(const codegen::Api& api) const;
  /// Of any source that needs only the runtime.
  [[nodiscard]] codegen::Compiled measure(const std::string& text) const;

 private:
  CrossCompiler(fs::path program, std::vector<std::string> flags)
      : program_(std::move(program)), flags_(std::move(flags)) {}

  fs::path program_;
  std::vector<std::string> flags_;
};

}  // namespace tenon::cli
