// Walking UTF-8. Only the first three functions accept bytes that may be broken.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tenon::host::text {

/// Half-open offsets into a text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
};

struct Scan {
  enum class State : std::uint8_t { whole, unfinished, broken };
  State state;
  std::size_t size;  ///< The bytes that fit a character, and at least one.
};

/// Judges the first character of `bytes`, which is not empty.
Scan scan_character(std::string_view bytes);

/// How many bytes at the start are whole characters.
std::size_t valid_prefix(std::string_view bytes);

/// Throws an Error with the offset of the first broken character.
void require_utf8(std::string_view text);

inline bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

/// The bytes of the character that starts at `offset`.
inline std::string_view character_at(std::string_view text, std::size_t offset) {
  return text.substr(offset, std::max(1, std::countl_one(static_cast<unsigned char>(text[offset]))));
}

/// The bytes of the character that ends at `offset`.
inline std::string_view character_before(std::string_view text, std::size_t offset) {
  std::size_t begin = offset - 1;
  while (is_continuation(text[begin])) --begin;
  return Span{begin, offset}.of(text);
}

template <class Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  for (std::size_t offset = 0; offset < text.size();) {
    const std::string_view character = character_at(text, offset);
    visit(character);
    offset += character.size();
  }
}

}  // namespace tenon::host::text
