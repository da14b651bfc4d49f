#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace tenon::cli {

/// A checkpoint's JSON settings, read by type. A key that is null counts as missing. Errors name the file and
/// key.
class Config {
 public:
  explicit Config(const fs::path& file);

  [[nodiscard]] bool has(const char* key) const;
  /// Tells null from missing, for the few keys where transformers does.
  [[nodiscard]] bool is_null(const char* key) const;
  /// The object under `key`, which may be missing or empty.
  [[nodiscard]] Config section(const char* key) const;
  [[nodiscard]] bool empty() const;

  /// A positive whole number. Without a fallback, the key must be there.
  [[nodiscard]] int extent(const char* key, std::optional<int> fallback = {}) const;
  /// A whole number, which may be 0.
  [[nodiscard]] int count(const char* key, int fallback) const;
  [[nodiscard]] double positive(const char* key, std::optional<double> fallback = {}) const;
  [[nodiscard]] bool flag(const char* key, bool fallback) const;
  [[nodiscard]] std::string word(const char* key, std::optional<std::string> fallback = {}) const;
  [[nodiscard]] std::vector<std::string> words(const char* key) const;
  /// One id or a list of them.
  [[nodiscard]] std::vector<int> ids(const char* key) const;

  /// Refuses `key` unless it is missing, empty, or has the value that the JSON text `harmless` spells.
  void allow_only(const char* key, const char* harmless, std::string_view remedy = "") const;
  [[noreturn]] void refuse(const char* key, std::string_view reason) const;

 private:
  Config(std::string where, nlohmann::json object);
  [[nodiscard]] const nlohmann::json& at(const char* key) const;

  std::string where_;
  std::shared_ptr<const nlohmann::json> object_;
};

}  // namespace tenon::cli
