#include "host/text/utf8.h"

#include <string>

#include "host/error.h"

namespace tenon::host::text {

// utf8proc does not tell an unfinished character from a broken one, which a stream must know.
Scan scan_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {Scan::State::whole, 1};
  if (lead < 0xC2 || lead > 0xF4) return {Scan::State::broken, 1};

  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  const std::size_t size = std::countl_one(lead);
  for (std::size_t i = 1; i < size; ++i, lowest = 0x80, highest = 0xBF) {
    if (i == bytes.size()) return {Scan::State::unfinished, i};
    const auto byte = static_cast<unsigned char>(bytes[i]);
    if (byte < lowest || byte > highest) return {Scan::State::broken, i};
  }
  return {Scan::State::whole, size};
}

std::size_t valid_prefix(std::string_view bytes) {
  std::size_t offset = 0;
  while (offset < bytes.size()) {
    const Scan scan = scan_character(bytes.substr(offset));
    if (scan.state != Scan::State::whole) break;
    offset += scan.size;
  }
  return offset;
}

void require_utf8(std::string_view text) {
  const std::size_t offset = valid_prefix(text);
  if (offset == text.size()) return;
  throw Error("the text is not UTF-8: the character at byte offset " + std::to_string(offset) +
              " is broken\n  convert it to UTF-8, for example with iconv");
}

}  // namespace tenon::host::text
