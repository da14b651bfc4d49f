#include "host/text/pattern.h"

#include "host/text/unicode.h"

namespace tenon::host::text {

Pattern string_pattern(std::string wanted) {
  return [wanted = std::move(wanted)](std::string_view text, std::size_t from) -> std::optional<Span> {
    const std::size_t begin = text.find(wanted, from);
    if (begin == std::string_view::npos) return {};
    return Span{begin, begin + wanted.size()};
  };
}

Pattern character_pattern(bool (*is_wanted)(char32_t)) {
  return [is_wanted](std::string_view text, std::size_t from) -> std::optional<Span> {
    while (from < text.size()) {
      const std::string_view character = character_at(text, from);
      if (is_wanted(code_point(character))) return Span{from, from + character.size()};
      from += character.size();
    }
    return {};
  };
}

Pattern read_pattern(const Setting& setting) {
  const Setting regex = setting["Regex"];
  return regex.present() ? regex_pattern(regex.text(), regex) : string_pattern(setting["String"].text());
}

std::string replace_all(std::string_view text, const Pattern& pattern, std::string_view replacement) {
  std::string result;
  std::size_t copied = 0;
  for_each_match(pattern, text, [&](Span match) {
    result.append(Span{copied, match.begin}.of(text)).append(replacement);
    copied = match.end;
  });
  return result.append(text.substr(copied));
}

}  // namespace tenon::host::text
