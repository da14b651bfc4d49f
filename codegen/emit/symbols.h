#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "codegen/emit/names.h"
#include "codegen/emit/writer.h"
#include "codegen/plan.h"

namespace tenon::codegen {

/// "4096 + layer * 512".
std::string offset_of(const Place& place);

/// "{.bits = 16, .heads = 3, ...}".
std::string initialiser_of(const layout::Cache& cache);

/// Declares each buffer and weight of one generated function just before the kernel that first uses it.
class Symbols {
 public:
  Symbols(const Plan& plan, const Names& names, Rate stage)
      : plan_(plan), names_(names), stage_(stage), scopes_(1) {}

  /// The name of a stored value or a constant, which is now due to be declared.
  const std::string& value(int node);
  const std::string& matrix(int node);
  /// The pointer to the first element of `row` of such a value.
  std::string row_of(int node, const std::string& row);
  /// All rows of an axis.
  std::string rows(Axis tokens);
  /// Those that a kernel runs over.
  std::string rows(const Kernel& kernel) { return kernel.sweep == kNone ? rows(kernel.tokens) : "chunk"; }

  /// Whether the value is a local float, not an array.
  [[nodiscard]] bool is_scalar(int node) const;
  /// The pointer to a place, in the current pass of its loop.
  [[nodiscard]] static std::string address(const Place& place);

  /// Writes the declarations that are due.
  void declare(Writer& out);
  void enter_loop() { scopes_.emplace_back(); }
  void leave_loop() { scopes_.pop_back(); }

 private:
  enum class Group : std::uint8_t { kRows, kWeights, kValues };

  /// Whether each row finds the value in its own sequence's state.
  [[nodiscard]] bool is_per_sequence(int node) const;
  bool is_new(const std::string& name);
  void declare_stored(int node, const std::string& name);

  const Plan& plan_;
  const Names& names_;
  Rate stage_;
  std::vector<std::set<std::string>> scopes_;
  // Sorted, since the order of first use hangs on how the generator's own compiler orders arguments.
  std::map<std::pair<Group, std::string>, Writer> due_;
};

}  // namespace tenon::codegen
