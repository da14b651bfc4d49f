#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codegen/plan.h"

namespace tenon::codegen {

/// Distinct identifiers for all that generated code and `explain` speak of, from the declaration's own names.
class Names {
 public:
  explicit Names(const Plan& plan);

  /// Of a root, an input, or a constant in the image.
  [[nodiscard]] const std::string& value(int node) const { return values_.at(node); }
  /// Of the matrix of a pack or an embed.
  [[nodiscard]] const std::string& matrix(int node) const {
    return matrices_.at(plan_.weights.entry_of.at(node));
  }
  /// Of a projection's sums, inside an epilogue.
  [[nodiscard]] std::string sums(int projection) const;
  /// Of the rows of a token axis; its length is this name with `_length`.
  [[nodiscard]] const std::string& axis(Axis tokens) const { return axes_[plan_.axes.place_of(tokens)]; }
  /// An identifier like `wish` that names nothing else, here or in `locals`.
  [[nodiscard]] std::string unused(const std::string& wish, const std::set<std::string>& locals = {}) const;

 private:
  std::string claim(const std::string& wish);
  [[nodiscard]] const Node& origin(int constant) const { return plan_.graph[origins_[constant]]; }
  [[nodiscard]] std::string stem(int constant) const;
  [[nodiscard]] std::string constant_wish(int constant) const;
  [[nodiscard]] std::string matrix_wish(const WeightEntry& entry) const;
  [[nodiscard]] std::string root_wish(int root) const;
  [[nodiscard]] std::optional<std::string> computed_wish(int root) const;

  const Plan& plan_;
  std::vector<int> origins_;
  std::set<std::string> taken_;
  std::map<int, std::string> values_;
  std::map<int, std::string> matrices_;
  std::vector<std::string> axes_;
};

/// Whether C, C++ or the runtime already gives `name` a meaning.
bool is_reserved(const std::string& name);

}  // namespace tenon::codegen
