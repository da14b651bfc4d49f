#include "cli/families/config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/limits.h"

namespace tenon::cli {
namespace {

// These and their squares are finite as floats, and not zero.
constexpr double kSmallestNumber = 1e-18;
constexpr double kLargestNumber = 1e18;

bool is_within(const nlohmann::json& value, int least) {
  return value.is_number_integer() && value >= least && value <= kMaxExtent;
}

}  // namespace

Config::Config(const fs::path& file) : Config(file.string() + ": ", codegen::read_json_object(file)) {}

Config::Config(std::string where, nlohmann::json object)
    : where_(std::move(where)), object_(std::make_shared<const nlohmann::json>(std::move(object))) {}

bool Config::has(const char* key) const { return object_->contains(key) && !object_->at(key).is_null(); }

bool Config::is_null(const char* key) const { return object_->contains(key) && !has(key); }

bool Config::empty() const { return object_->empty(); }

const nlohmann::json& Config::at(const char* key) const {
  if (!has(key)) throw Error("{}{} is missing", where_, key);
  return object_->at(key);
}

void Config::refuse(const char* key, std::string_view reason) const {
  throw Error("{}{} is {}, {}", where_, key,
              has(key) ? at(key).dump(-1, ' ', /*ensure_ascii=*/true).substr(0, 200) : "missing", reason);
}

Config Config::section(const char* key) const {
  if (has(key) && !at(key).is_object()) refuse(key, "not an object");
  return {fmt::format("{}{}.", where_, key), has(key) ? at(key) : nlohmann::json::object()};
}

int Config::extent(const char* key, std::optional<int> fallback) const {
  if (!has(key) && fallback) return *fallback;
  if (!is_within(at(key), 1)) refuse(key, fmt::format("not a whole number from 1 to {}", kMaxExtent));
  return at(key);
}

int Config::count(const char* key, int fallback) const {
  if (!has(key)) return fallback;
  if (!is_within(at(key), 0)) refuse(key, fmt::format("not a whole number from 0 to {}", kMaxExtent));
  return at(key);
}

double Config::positive(const char* key, std::optional<double> fallback) const {
  if (!has(key) && fallback) return *fallback;
  if (!at(key).is_number() || at(key) <= 0) refuse(key, "not a positive number");
  if (at(key) < kSmallestNumber || at(key) > kLargestNumber) {
    refuse(key, fmt::format("not a number from {} to {}", kSmallestNumber, kLargestNumber));
  }
  return at(key);
}

bool Config::flag(const char* key, bool fallback) const {
  if (has(key) && !at(key).is_boolean()) refuse(key, "not true or false");
  return has(key) ? at(key).get<bool>() : fallback;
}

std::string Config::word(const char* key, std::optional<std::string> fallback) const {
  if (!has(key) && fallback) return *fallback;
  if (!at(key).is_string()) refuse(key, "not a string");
  return at(key);
}

std::vector<std::string> Config::words(const char* key) const {
  const auto is_string = [](const nlohmann::json& value) { return value.is_string(); };
  if (!at(key).is_array() || !std::ranges::all_of(at(key), is_string)) refuse(key, "not a list of strings");
  return at(key);
}

std::vector<int> Config::ids(const char* key) const {
  std::vector<int> result;
  if (!has(key)) return result;
  for (const nlohmann::json& id : at(key)) {  // A number iterates as itself.
    if (!is_within(id, 0)) refuse(key, "not a token id or a list of them");
    result.push_back(id);
  }
  return result;
}

void Config::allow_only(const char* key, const char* harmless, std::string_view remedy) const {
  if (!has(key) || at(key).empty() || at(key) == nlohmann::json::parse(harmless)) return;
  refuse(key, fmt::format("which Tenon does not support{}{}", remedy.empty() ? "" : "\n  ", remedy));
}

}  // namespace tenon::cli
