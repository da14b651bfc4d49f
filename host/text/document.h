// JSON files, read so that each fault names the file and the key.
#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "host/text/vocabulary.h"

namespace tenon::host::text {

/// Bounds ids and lengths, so that a few bytes of a file cannot ask for gigabytes.
inline constexpr std::size_t kMaxCount = std::size_t{1} << 24;

inline constexpr std::string_view kTokenizeElsewhere =
    "tokenize the text elsewhere and pass the ids; docs/text.md lists what is supported";

/// Whether `value` is a whole number from 0 to kMaxCount.
bool is_count(double value);

/// A file's text as an error may show it: in quotes, short, and with no character that a terminal obeys.
std::string in_quotes(std::string_view text);

/// A value in a Document, which must outlive it. A missing key and a null are both absent.
class Setting {
 public:
  Setting(const nlohmann::json& value, std::string place) : value_(&value), place_(std::move(place)) {}

  [[nodiscard]] const nlohmann::json& value() const { return *value_; }
  [[nodiscard]] bool present() const;
  [[nodiscard]] bool is_text() const;
  Setting operator[](std::string_view key) const;
  /// The elements of a list or the values of an object; none if absent.
  [[nodiscard]] std::vector<Setting> items() const;
  /// Of an object; none if absent.
  [[nodiscard]] std::vector<std::string> keys() const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string text_or(std::string_view fallback) const;
  [[nodiscard]] bool flag_or(bool fallback) const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] Id id() const { return static_cast<Id>(count()); }

  /// "gpt2/tokenizer.json: model.type"
  [[nodiscard]] const std::string& place() const { return place_; }
  /// The value as an error may show it.
  [[nodiscard]] std::string shown() const;
  /// For a damaged file. `cause` continues a sentence that starts with the key.
  [[noreturn]] void fail(const std::string& cause) const;
  /// Throws "FILE: KEY is VALUE, " and `reason`.
  [[noreturn]] void reject(std::string_view reason) const;
  /// For a value that may be right, but is not supported.
  [[noreturn]] void refuse(std::string_view remedy = kTokenizeElsewhere) const;

 private:
  const nlohmann::json* value_;
  std::string place_;
};

/// The strings (keys included) and the numbers of a long list or object, each in the file's order.
struct Table {
  StringList strings;
  std::vector<double> numbers;
  bool is_list = false;
  std::size_t rows = 0;  ///< Its elements are all lists of two, or none is.

  [[nodiscard]] std::size_t cells() const { return strings.size() + numbers.size(); }
};

class Document {
 public:
  /// The values at `table_paths`, such as "/model/vocab", become Tables: a tree would take three times as
  /// long.
  explicit Document(const std::filesystem::path& file, const std::vector<std::string>& table_paths = {});
  /// An absent file reads as one without keys.
  static Document if_present(const std::filesystem::path& file);

  [[nodiscard]] Setting root() const { return {*root_, file_.string() + ":"}; }
  /// In the order of `table_paths`.
  [[nodiscard]] const Table& table(std::size_t index) const { return tables_[index]; }

 private:
  Document();

  std::filesystem::path file_;
  std::shared_ptr<nlohmann::json> root_;
  std::vector<Table> tables_;
};

}  // namespace tenon::host::text
