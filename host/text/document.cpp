#include "host/text/document.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <span>
#include <system_error>

#include "host/error.h"
#include "host/mapping.h"

namespace tenon::host::text {
namespace {

using nlohmann::json;

constexpr const char* kDamagedRemedy = "\n  download or save it again";

/// The largest tokenizers have a third of this.
constexpr std::uintmax_t kMaxFileBytes = 100'000'000;

/// Components nest by recursion, so depth is bounded. Real files reach 7.
constexpr std::size_t kMaxDepth = 64;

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
  Builder(json& root, std::vector<Table>& tables, std::vector<std::string> table_paths)
      : root_(root), tables_(tables), table_paths_(std::move(table_paths)) {}

  bool null() { return scalar(nullptr); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(std::int64_t value) { return number(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& decimal) {
    return number(as_tokenizers_reads(decimal, value));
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
    return stop("is not valid JSON at byte " + std::to_string(offset));
  }

  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  struct Container {
    json* value;
    std::string path;
  };

  bool stop(std::string fault) {
    fault_ = std::move(fault);
    return false;
  }

  json& next_value() {
    if (open_.empty()) return root_;
    json& parent = *open_.back().value;
    return parent.is_array() ? parent.emplace_back() : parent[key_];
  }

  bool scalar(json value) {
    if (table_ != nullptr) return stop("has " + value.dump() + " among its tokens");
    next_value() = std::move(value);
    return true;
  }

  bool number(double value) {
    if (table_ == nullptr) return scalar(value);
    table_->numbers.push_back(value);
    return true;
  }

  bool open(json::value_t kind) {
    if (table_ != nullptr) {
      table_->has_rows = true;
      ++depth_in_table_;
      return true;
    }
    if (open_.size() == kMaxDepth) return stop("is nested too deeply");
    std::string path = open_.empty() ? "" : open_.back().path + "/" + key_;
    const auto table_path = std::ranges::find(table_paths_, path);
    if (table_path != table_paths_.end()) {
      table_ = &tables_[table_path - table_paths_.begin()];
      table_->is_list = kind == json::value_t::array;
    }
    json& value = next_value() = json(kind);
    open_.push_back({&value, std::move(path)});
    return true;
  }

  bool close() {
    if (depth_in_table_ > 0) {
      --depth_in_table_;
    } else {
      table_ = nullptr;
      open_.pop_back();
    }
    key_.clear();
    return true;
  }

  json& root_;
  std::vector<Table>& tables_;
  std::vector<std::string> table_paths_;
  std::vector<Container> open_;
  std::string key_;
  Table* table_ = nullptr;
  std::size_t depth_in_table_ = 0;
  std::string fault_;
};

}  // namespace

bool Setting::present() const { return !value_->is_null(); }

bool Setting::is_text() const { return value_->is_string(); }

Setting Setting::operator[](std::string_view key) const {
  static const json absent;
  if (present() && !value_->is_object()) fail("must be an object");
  const auto found = value_->find(key);
  return {found == value_->end() ? absent : *found,
          place_ + (place_.ends_with(':') ? " " : ".") + std::string(key)};
}

std::vector<Setting> Setting::items() const {
  if (present() && !value_->is_structured()) fail("must be a list");
  std::vector<Setting> all;
  for (const json& item : *value_) all.emplace_back(item, place_ + "[" + std::to_string(all.size()) + "]");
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

void Setting::fail(const std::string& cause) const { throw Error(place_ + " " + cause + kDamagedRemedy); }

void Setting::refuse() const {
  throw Error(place_ + " is " + value_->dump() + ", which Tenon does not support" +
              "\n  tokenize the text elsewhere and pass the ids; docs/text.md lists what is supported");
}

Document::Document() : root_(std::make_shared<json>()) {}

Document::Document(const std::filesystem::path& file, std::vector<std::string> table_paths)
    : file_(file), root_(std::make_shared<json>()), tables_(table_paths.size()) {
  const std::string bytes = read_file(file);
  Builder builder(*root_, tables_, std::move(table_paths));
  // A span gets a parser of its own. The linker may take a string's from a caller built without optimisation.
  if (!json::sax_parse(std::span(bytes), &builder))
    throw Error(file.string() + " " + builder.fault() + kDamagedRemedy);
}

Document Document::if_present(const std::filesystem::path& file) {
  return file_exists(file) ? Document(file) : Document();
}

bool is_count(double value) { return value >= 0 && value <= kMaxCount && value == std::floor(value); }

// A link whose target is gone counts, or the settings in it would silently be lost.
bool file_exists(const std::filesystem::path& file) {
  std::error_code unreadable;
  return std::filesystem::exists(std::filesystem::symlink_status(file, unreadable));
}

std::string read_file(const std::filesystem::path& file) try {
  if (!std::filesystem::is_regular_file(file) && std::filesystem::exists(file)) {
    throw Error(file.string() + " is not a regular file");
  }
  if (const std::uintmax_t size = std::filesystem::file_size(file); size > kMaxFileBytes) {
    throw Error(file.string() + " has " + std::to_string(size) + " bytes, and the most is " +
                std::to_string(kMaxFileBytes));
  }
  const Mapping mapping(file);
  std::string bytes(static_cast<const char*>(mapping.data()), mapping.size());
  if (bytes.starts_with("version https://git-lfs")) {
    throw Error(file.string() +
                " is a Git LFS pointer, not the file itself\n  run `git lfs pull` in that folder");
  }
  return bytes;
} catch (const std::system_error& error) {
  throw Error("cannot read " + file.string() + ": " + error.code().message());
}

}  // namespace tenon::host::text
