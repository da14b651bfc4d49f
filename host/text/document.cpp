#include "host/text/document.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>

#include "host/error.h"
#include "host/text/files.h"

namespace tenon::host::text {
namespace {

using nlohmann::json;

constexpr const char* kDamagedRemedy = "\n  download or save it again";

/// Components nest by recursion, so depth is bounded. Real files reach 7.
constexpr std::size_t kMaxDepth = 64;

/// Outside tables, where each takes far more memory than its text. An added token has 8.
constexpr std::size_t kMaxValues = 4'000'000;

constexpr std::size_t kShownBytes = 200;

std::string in_ascii(const json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true).substr(0, kShownBytes);
}

/// `tokenizers` reads a decimal as its digits divided by a power of ten, which may miss `nearest` by a bit.
/// That bit decides between splits of equal score, such as "aa a" and "a aa".
double as_tokenizers_reads(std::string_view decimal, double nearest) {
  constexpr std::uint64_t kRoomForADigit = std::numeric_limits<std::uint64_t>::max() / 10 - 1;
  std::uint64_t digits = 0;
  double divisor = 1;
  bool in_fraction = false;
  for (const char c : decimal.substr(decimal.starts_with('-') ? 1 : 0)) {
    if (c == 'e' || c == 'E' || digits > kRoomForADigit) return nearest;
    if (c < '0' || c > '9') {
      in_fraction = true;
    } else {
      digits = 10 * digits + (c - '0');
      if (in_fraction) divisor *= 10;
    }
  }
  return std::copysign(static_cast<double>(digits) / divisor, nearest);
}

/// Receives the parser's events. It fills the tables, and builds a tree of everything else.
class Builder {
 public:
  Builder(std::string_view text, json& root, std::vector<Table>& tables,
          const std::vector<std::string>& paths)
      : text_(text), root_(root), tables_(tables), table_paths_(paths.begin(), paths.end()) {}

  bool null() { return scalar(nullptr); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(std::int64_t value) { return number(value); }
  bool number_unsigned(std::uint64_t value) { return number(value); }
  bool number_float(double value, const std::string& decimal) {
    return number(table_ == nullptr ? value : as_tokenizers_reads(decimal, value));
  }
  static bool binary(json::binary_t& /*value*/) { return false; }

  bool string(std::string& value) {
    if (table_ == nullptr) return scalar(value);
    table_->strings.push_back(value);
    return true;
  }
  bool key(std::string& name) {
    if (table_ != nullptr) return string(name);
    key_ = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) { return open(json::value_t::object); }
  bool start_array(std::size_t /*size*/) { return open(json::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool parse_error(std::size_t offset, const std::string& /*token*/, const json::exception& /*error*/) {
    return stop_at(offset - 1);
  }

  /// Whether the text is sound. If not, `fault` says why.
  bool run() {
    // The parser would take it for the end of the text.
    if (const std::size_t zero = text_.find('\0'); zero != std::string_view::npos) return stop_at(zero);
    // A span gets a parser of its own. The linker may take a string's from a caller built without
    // optimisation.
    return json::sax_parse(std::span(text_), this);
  }

  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  bool stop(std::string fault) {
    fault_ = std::move(fault);
    return false;
  }

  bool stop_at(std::size_t offset) {
    const auto line = 1 + std::ranges::count(text_.substr(0, offset), '\n');
    return stop("is not valid JSON in line " + std::to_string(line) + ", at byte " + std::to_string(offset));
  }

  json& next_value() {
    if (open_.empty()) return root_;
    json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back() : parent[key_];
  }

  bool count_value() {
    return ++values_ <= kMaxValues || stop("has more than " + std::to_string(kMaxValues) + " values");
  }

  bool scalar(json value) {
    if (table_ != nullptr) return stop("has " + value.dump() + " among its tokens");
    next_value() = std::move(value);
    return count_value();
  }

  template <class Number>
  bool number(Number value) {
    if (table_ == nullptr) return scalar(value);
    table_->numbers.push_back(static_cast<double>(value));
    return true;
  }

  bool open(json::value_t kind) {
    if (table_ != nullptr) {
      if (!require_pairs(!in_row_ && kind == json::value_t::array)) return false;
      ++table_->rows;
      return in_row_ = true;
    }
    if (open_.size() == kMaxDepth) return stop("is nested too deeply");
    open_.push_back(&(next_value() = json(kind)));
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      if (!root_.contains(table_paths_[i]) || &root_.at(table_paths_[i]) != open_.back()) continue;
      table_ = &tables_[i];
      if (table_->cells() > 0) return stop("has " + table_paths_[i].back() + " twice");
      table_->is_list = kind == json::value_t::array;
    }
    return count_value();
  }

  bool close() {
    if (table_ != nullptr && table_->rows > 0 && !require_pairs(true)) return false;
    if (std::exchange(in_row_, false)) return true;
    table_ = nullptr;
    open_.pop_back();
    return true;
  }

  bool require_pairs(bool may_be_one) {
    return (may_be_one && table_->cells() == 2 * table_->rows) || stop("has tokens that are not in pairs");
  }

  std::string_view text_;
  json& root_;
  std::vector<Table>& tables_;
  std::vector<json::json_pointer> table_paths_;
  std::vector<json*> open_;
  std::size_t values_ = 0;
  std::string key_;
  Table* table_ = nullptr;
  bool in_row_ = false;
  std::string fault_;
};

}  // namespace

std::string in_quotes(std::string_view text) { return in_ascii(text); }

bool Setting::present() const { return !value_->is_null(); }

bool Setting::is_text() const { return value_->is_string(); }

Setting Setting::operator[](std::string_view key) const {
  static const json absent;
  if (present() && !value_->is_object()) fail("must be an object");
  const auto found = value_->find(key);
  const bool is_plain =
      key.size() < kShownBytes && std::ranges::all_of(key, [](char c) { return c >= ' ' && c <= '~'; });
  return {found == value_->end() ? absent : *found,
          place_ + (place_.ends_with(':') ? " " : ".") + (is_plain ? std::string(key) : in_quotes(key))};
}

std::vector<Setting> Setting::items() const {
  if (present() && !value_->is_structured()) fail("must be a list");
  std::vector<Setting> all;
  for (const json& item : *value_) all.emplace_back(item, place_ + "[" + std::to_string(all.size()) + "]");
  return all;
}

std::vector<std::string> Setting::keys() const {
  if (present() && !value_->is_object()) fail("must be an object");
  std::vector<std::string> all;
  for (const auto& item : value_->items()) all.push_back(item.key());
  return all;
}

std::string Setting::text() const {
  if (!is_text()) fail("must be a string");
  return value_->get<std::string>();
}

std::string Setting::text_or(std::string_view fallback) const {
  return present() ? text() : std::string(fallback);
}

bool Setting::flag_or(bool fallback) const {
  if (!present()) return fallback;
  if (!value_->is_boolean()) fail("must be true or false");
  return value_->get<bool>();
}

double Setting::number() const {
  if (!value_->is_number()) fail("must be a number");
  return value_->get<double>();
}

std::size_t Setting::count() const {
  const double value = number();
  if (!is_count(value)) fail("must be a whole number from 0 to " + std::to_string(kMaxCount));
  return static_cast<std::size_t>(value);
}

std::string Setting::shown() const { return present() ? in_ascii(*value_) : "missing"; }

void Setting::fail(const std::string& cause) const { throw Error(place_ + " " + cause + kDamagedRemedy); }

void Setting::reject(std::string_view reason) const {
  throw Error(place_ + " is " + shown() + ", " + std::string(reason));
}

void Setting::refuse(std::string_view remedy) const {
  reject("which Tenon does not support" + (remedy.empty() ? "" : "\n  " + std::string(remedy)));
}

Document::Document() : root_(std::make_shared<json>()) {}

Document::Document(const std::filesystem::path& file, const std::vector<std::string>& table_paths)
    : file_(file), root_(std::make_shared<json>()), tables_(table_paths.size()) {
  const std::string bytes = read_file(file);
  Builder builder(bytes, *root_, tables_, table_paths);
  if (!builder.run()) throw Error(file.string() + " " + builder.fault() + kDamagedRemedy);
}

Document Document::if_present(const std::filesystem::path& file) {
  return file_exists(file) ? Document(file) : Document();
}

bool is_count(double value) { return value >= 0 && value <= kMaxCount && value == std::floor(value); }

}  // namespace tenon::host::text
