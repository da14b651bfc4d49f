#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cli/flags.h"
#include "host/pipeline/settings_file.h"

namespace tenon::cli {

/// A checkpoint's settings, in the ranges that a declaration can take. A key that is null counts as missing,
/// and without a fallback a key must be there.
class Config {
 public:
  explicit Config(const fs::path& file) : document_(file), object_(document_.root()) {}

  host::text::Setting operator[](const char* key) const { return object_[key]; }
  /// The object under `key`, which may be missing or empty.
  [[nodiscard]] Config section(const char* key) const { return {document_, object_[key]}; }

  [[nodiscard]] bool has(const char* key) const { return object_[key].present(); }
  /// Tells null from missing, for the few keys where transformers does.
  [[nodiscard]] bool is_null(const char* key) const;

  /// A positive whole number.
  [[nodiscard]] int extent(const char* key, std::optional<int> fallback = {}) const;
  /// A whole number, which may be 0.
  [[nodiscard]] int count(const char* key, int fallback) const;
  [[nodiscard]] double positive(const char* key, std::optional<double> fallback = {}) const;
  [[nodiscard]] bool flag(const char* key, bool fallback) const { return object_[key].flag_or(fallback); }

  /// Without the key the model would be another, so removing it is not offered as a remedy.
  void allow_only(const char* key, std::string_view harmless, std::string_view remedy = "") const {
    host::allow_only(object_[key], harmless, remedy);
  }
  [[noreturn]] void reject(const char* key, std::string_view reason) const { object_[key].reject(reason); }

 private:
  Config(host::text::Document document, host::text::Setting object)
      : document_(std::move(document)), object_(std::move(object)) {}

  [[nodiscard]] int whole_number(const char* key, int least) const;

  host::text::Document document_;  // Its copies share one tree, which `object_` points into.
  host::text::Setting object_;
};

}  // namespace tenon::cli
