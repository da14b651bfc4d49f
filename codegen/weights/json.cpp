#include "codegen/weights/json.h"

#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

constexpr std::size_t kMaxJsonDepth = 64;

/// Follows the parser's events. Its simpler callback takes time quadratic in the number of tensors.
class JsonCheck {
 public:
  explicit JsonCheck(std::string_view where) : where_(where) {}

  static bool null() { return true; }
  static bool boolean(bool /*value*/) { return true; }
  static bool number_integer(std::int64_t /*value*/) { return true; }
  static bool number_unsigned(std::uint64_t /*value*/) { return true; }
  static bool number_float(double /*value*/, const std::string& /*decimal*/) { return true; }
  static bool string(const std::string& /*value*/) { return true; }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return true; }

  bool start_object(std::size_t /*size*/) {
    if (keys_.size() == kMaxJsonDepth)
      throw Error("{} nests more than {} levels deep", where_, kMaxJsonDepth);
    keys_.emplace_back();
    return true;
  }
  bool key(const std::string& name) {
    if (!keys_.back().insert(name).second) throw Error("{} has the key {:?} twice", where_, name);
    return true;
  }
  bool end_object() {
    keys_.pop_back();
    return true;
  }
  bool start_array(std::size_t size) { return start_object(size); }
  bool end_array() { return end_object(); }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/, const std::exception& error) const {
    constexpr std::size_t kShownBytes = 300;
    const std::string_view message = error.what();
    throw Error("{} is not valid JSON in UTF-8: {}", where_,
                printable(message.substr(message.find(']') + 2, kShownBytes)));
  }

 private:
  std::string_view where_;
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

nlohmann::json parse_json_object(std::string_view text, const std::string& where) {
  // The parser would take it for the end of the text.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw Error("{} is not valid JSON in UTF-8: byte {} is zero", where, zero);
  }
  JsonCheck check(where);
  nlohmann::json::sax_parse(text, &check);
  nlohmann::json parsed = nlohmann::json::parse(text);
  if (!parsed.is_object()) throw Error("{} is not a JSON object", where);
  return parsed;
}

nlohmann::json read_json_object(const fs::path& path) {
  const InputFile file(path);
  refuse_lfs_pointer(file);
  if (file.size() > kMaxJsonBytes) {
    throw Error("{} has {} bytes, and the most is {}", path.string(), file.size(), kMaxJsonBytes);
  }
  return parse_json_object(file.text(0, file.size()), path.string());
}

}  // namespace tenon::codegen
