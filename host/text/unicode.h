// Unicode's properties and normal forms, as the `tokenizers` library sees them. All text is valid UTF-8.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "host/text/utf8.h"

namespace tenon::host::text {

char32_t decode_character(std::string_view character);
inline char32_t code_point(std::string_view character) {
  return character.size() == 1 ? static_cast<unsigned char>(character[0]) : decode_character(character);
}
void append(std::string& text, char32_t code);

bool is_space(char32_t code);
bool is_number(char32_t code);
/// Control, format and private-use characters.
bool is_invisible(char32_t code);
bool is_punctuation(char32_t code);
bool is_nonspacing_mark(char32_t code);
/// Letters, marks, digits and connectors.
bool is_word_character(char32_t code);

/// Where the white space that ends at `offset` starts.
std::size_t skip_spaces_back(std::string_view text, std::size_t offset);
/// Where the white space that starts at `offset` ends.
std::size_t skip_spaces(std::string_view text, std::size_t offset);

/// What a reader takes for the one character that starts at `offset`.
std::string_view grapheme_at(std::string_view text, std::size_t offset);

std::string lowercase(std::string_view text);

enum class NormalForm : std::uint8_t { nfc, nfd, nfkc, nfkd };
std::string normalize(std::string_view text, NormalForm form);

}  // namespace tenon::host::text
