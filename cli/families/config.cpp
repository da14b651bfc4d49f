#include "cli/families/config.h"

#include <nlohmann/json.hpp>

#include "codegen/limits.h"

namespace tenon::cli {

bool Config::is_null(const char* key) const { return object_.value().contains(key) && !has(key); }

int Config::whole_number(const char* key, int least) const {
  static_assert(host::text::kMaxCount == codegen::kMaxExtent);
  const auto setting = object_[key];
  const nlohmann::json& value = setting.value();
  if (!value.is_number() || !host::text::is_count(value) || value < least) {
    reject(key, fmt::format("and must be a whole number from {} to {}", least, codegen::kMaxExtent));
  }
  return value;
}

int Config::extent(const char* key, std::optional<int> fallback) const {
  return !has(key) && fallback ? *fallback : whole_number(key, 1);
}

int Config::count(const char* key, int fallback) const { return has(key) ? whole_number(key, 0) : fallback; }

double Config::positive(const char* key, std::optional<double> fallback) const {
  // These and their squares are finite as floats, and not zero.
  constexpr double kSmallest = 1e-18;
  constexpr double kLargest = 1e18;
  if (!has(key) && fallback) return *fallback;
  const auto setting = object_[key];
  const nlohmann::json& value = setting.value();
  if (!value.is_number() || value < kSmallest || value > kLargest) {
    reject(key, fmt::format("and must be a number from {} to {}", kSmallest, kLargest));
  }
  return value;
}

}  // namespace tenon::cli
