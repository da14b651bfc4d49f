#include "host/text/utf8.h"

#include <string>

#include "host/error.h"
#include "runtime/spell.h"

namespace tenon::host::text {

// utf8proc does not tell an unfinished character from a broken one, which a stream must know.
Scan scan_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const std::size_t size = utf8::length(lead);
  if (size == 0) return {Scan::State::broken, 1};
  for (std::size_t i = 1; i < size; ++i) {
    if (i == bytes.size()) return {Scan::State::unfinished, i};
    if (!utf8::continues(lead, i, static_cast<unsigned char>(bytes[i]))) return {Scan::State::broken, i};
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
