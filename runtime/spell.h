// Token ids to text, one id at a time, in whole characters.
#pragma once

#include "runtime/text.h"

namespace tenon {

/// The bytes of every token. Those of `id` lie from `starts[id]` to `starts[id + 1]`.
template <class Offset>
struct Pieces {
  const char* bytes;
  const Offset* starts;
  int32_t count;
  bool drops_leading_space;
};

// These are static so that models which were built for different targets share no code.
namespace utf8 {

/// The bytes of the character that starts with `lead`, or 0 if none does.
static constexpr int length(uint8_t lead) {
  if (lead < 0xc2) return lead < 0x80 ? 1 : 0;
  if (lead < 0xf0) return lead < 0xe0 ? 2 : 3;
  return lead < 0xf5 ? 4 : 0;
}

/// Whether `byte` may stand at `place` of a character that starts with `first`. The limits on a second byte
/// rule out overlong forms, surrogates, and what lies past U+10FFFF.
static constexpr bool continues(uint8_t first, size_t place, uint8_t byte) {
  const uint8_t lead = place == 1 ? first : 0;
  const int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  return byte >= lowest && byte <= highest;
}

/// Writes what is held if it is a whole character, and otherwise U+FFFD.
static inline char* release(tenon_text& text, char* out) {
  const bool whole = text.held_bytes == length(text.held[0]);
  const int count = whole ? text.held_bytes : 3;
  const char* bytes = whole ? reinterpret_cast<const char*>(text.held) : "\xef\xbf\xbd";
  for (int place = 0; place < count; ++place) *out++ = bytes[place];
  text.held_bytes = 0;
  return out;
}

static inline char* push(tenon_text& text, uint8_t byte, char* out) {
  if (text.held_bytes > 0 && !continues(text.held[0], text.held_bytes, byte)) out = release(text, out);
  text.held[text.held_bytes++] = byte;
  return text.held_bytes >= length(text.held[0]) ? release(text, out) : out;
}

}  // namespace utf8

/// The room that `spell` needs. At worst, what was held and each new byte become U+FFFD.
static constexpr size_t spelled_bytes(size_t longest_piece) { return (3 * (longest_piece + 1)) + 1; }

/// Writes the whole characters that `id` completes, then a zero, and returns their bytes.
template <class Offset>
static size_t spell(const Pieces<Offset>& pieces, tenon_text* text, int32_t id, char* out) {
  if (text == nullptr || out == nullptr) return 0;
  char* end = out;
  if (id == TENON_END_OF_TEXT && text->held_bytes > 0) end = utf8::release(*text, end);
  if (id >= 0 && id < pieces.count) {
    for (size_t place = pieces.starts[id]; place < pieces.starts[id + 1]; ++place) {
      const char byte = pieces.bytes[place];
      const bool dropped = text->started == 0 && pieces.drops_leading_space && byte == ' ';
      text->started = 1;
      if (!dropped) end = utf8::push(*text, static_cast<uint8_t>(byte), end);
    }
  }
  *end = '\0';
  return static_cast<size_t>(end - out);
}

}  // namespace tenon
