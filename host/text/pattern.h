// Searching valid UTF-8 for a string, a regular expression or a kind of character.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "host/text/document.h"
#include "host/text/utf8.h"

namespace tenon::host::text {

/// The first match that starts at `from` or later.
using Pattern = std::function<std::optional<Span>(std::string_view text, std::size_t from)>;

Pattern string_pattern(std::string wanted);
Pattern character_pattern(bool (*is_wanted)(char32_t));
/// `source` is in Oniguruma's syntax. `origin` is blamed if it is faulty or unsupported.
Pattern regex_pattern(std::string_view source, const Setting& origin);
/// From {"String": ...} or {"Regex": ...}.
Pattern read_pattern(const Setting& setting);

template <class Visit>
void for_each_match(const Pattern& pattern, std::string_view text, const Visit& visit) {
  if (text.empty()) return;  // As in `tokenizers`, not even an empty pattern matches.
  std::optional<std::size_t> last_end;
  for (std::size_t from = 0; const std::optional<Span> match = pattern(text, from);) {
    if (match->end != last_end) visit(*match);
    last_end = from = match->end;
    if (match->begin < match->end) continue;
    if (from == text.size()) return;
    from += character_at(text, from).size();
  }
}

std::string replace_all(std::string_view text, const Pattern& pattern, std::string_view replacement);

}  // namespace tenon::host::text
