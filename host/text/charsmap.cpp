// The Precompiled normaliser. SentencePiece's own cannot stand in for it: that takes the longest match at
// each byte, while `tokenizers` takes the shortest in each grapheme.
#include "host/text/components.h"
#include "host/text/unicode.h"

namespace tenon::host::text {
namespace {

std::string from_base64(const Setting& setting) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  int bit_count = 0;
  for (const char c : setting.text()) {
    if (c == '=') break;
    const std::size_t digit = kDigits.find(c);
    if (digit == std::string_view::npos) setting.fail("is not base 64");
    bits = bits << 6 | digit;
    bit_count += 6;
    if (bit_count >= 8) {
      bit_count -= 8;
      bytes += static_cast<char>(bits >> bit_count);
    }
  }
  return bytes;
}

std::uint32_t little_endian_word(std::string_view bytes) {
  std::uint32_t word = 0;
  for (int i = 3; i >= 0; --i) word = word << 8 | static_cast<unsigned char>(bytes[i]);
  return word;
}

/// The size of a double-array trie in bytes, the trie, then the replacements, each ended by a zero byte.
class Charsmap {
 public:
  explicit Charsmap(const Setting& setting) {
    const std::string bytes = from_base64(setting);
    if (bytes.size() < 4 || little_endian_word(bytes) > bytes.size() - 4) setting.fail("is cut short");
    const std::string_view trie = std::string_view(bytes).substr(4, little_endian_word(bytes));
    for (std::size_t i = 0; i + 4 <= trie.size(); i += 4)
      units_.push_back(little_endian_word(trie.substr(i)));
    replacements_ = bytes.substr(4 + trie.size());
    if (valid_prefix(replacements_) < replacements_.size()) setting.fail("holds text that is not UTF-8");
    for (std::size_t begin = 0; begin < replacements_.size();) {
      const std::size_t size = std::string_view(&replacements_[begin]).size();
      if (size > kMaxInsertedBytes) setting.fail("holds a replacement that is too long");
      begin += size + 1;
    }
  }

  std::string operator()(std::string_view text) const {
    constexpr std::size_t kLongestWholeGrapheme = 5;
    std::string result;
    for (std::size_t offset = 0; offset < text.size();) {
      const std::string_view grapheme = grapheme_at(text, offset);
      offset += grapheme.size();
      if (const auto whole =
              grapheme.size() <= kLongestWholeGrapheme ? replacement(grapheme) : std::nullopt) {
        result += *whole;
      } else {
        for_each_character(grapheme,
                           [&](std::string_view part) { result += replacement(part).value_or(part); });
      }
    }
    return result;
  }

 private:
  // A unit packs a label in bits 0 to 7, whether a key ends here in bit 8, and the way to its children above
  // that. Bit 31 marks a unit that holds a key's value instead.
  static constexpr std::uint32_t kHoldsValue = 1U << 31;
  static std::uint32_t label(std::uint32_t unit) { return unit & (kHoldsValue | 0xFF); }
  static bool ends_key(std::uint32_t unit) { return (unit & 0x100) != 0; }
  static std::uint32_t children(std::uint32_t unit) { return unit >> 10 << ((unit & 0x200) != 0 ? 8 : 0); }

  /// A damaged trie may point anywhere, which then matches nothing.
  [[nodiscard]] std::uint32_t unit_at(std::uint32_t index) const {
    return index < units_.size() ? units_[index] : ~0U;
  }

  /// For the shortest key that `text` starts with.
  [[nodiscard]] std::optional<std::string_view> replacement(std::string_view text) const {
    std::uint32_t index = children(unit_at(0));
    for (const unsigned char byte : text) {
      const std::uint32_t unit = unit_at(index ^ byte);
      if (byte == 0 || label(unit) != byte) return {};
      index ^= byte ^ children(unit);
      if (!ends_key(unit)) continue;
      const std::size_t offset = unit_at(index) & ~kHoldsValue;
      if (offset >= replacements_.size() || is_continuation(replacements_[offset])) return {};
      return &replacements_[offset];
    }
    return {};
  }

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace

Rewrite read_charsmap(const Setting& setting) { return Charsmap(setting); }

}  // namespace tenon::host::text
