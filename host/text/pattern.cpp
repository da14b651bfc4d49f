#include "host/text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <memory>

#include "host/error.h"
#include "host/text/unicode.h"

namespace tenon::host::text {
namespace {

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// The byte or the escape that `source` starts with.
std::string_view first_item(std::string_view source) {
  if (!source.starts_with('\\')) return source.substr(0, 1);
  const bool has_braces =
      source.starts_with("\\p{") || source.starts_with("\\P{") || source.starts_with("\\x{");
  return source.substr(0, has_braces ? std::min(source.find('}'), source.size()) + 1 : 2);
}

/// Whether `source` starts with something that Oniguruma and PCRE2 both accept but read differently.
bool is_ambiguous(std::string_view source, bool in_class) {
  if (source.starts_with('\\')) return source.substr(1, 1).find_first_of("bBCGhHKvVwW") == 0;
  if (in_class) return source.starts_with('[') || source.starts_with("&&");
  return source.starts_with("}+") || source.starts_with("(?m");
}

/// Spells out \s, which in PCRE2 also matches U+180E.
std::string to_pcre2(std::string_view source, const Setting& origin) {
  std::string result;
  for (bool in_class = false; !source.empty();) {
    if (is_ambiguous(source, in_class)) origin.refuse();
    const std::string_view item = first_item(source);
    if (item == "[" || item == "]") in_class = item == "[";
    result += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    source.remove_prefix(item.size());
  }
  return result;
}

}  // namespace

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

Pattern regex_pattern(std::string_view source, const Setting& origin) {
  const std::string translated = to_pcre2(source, origin);
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  const std::shared_ptr<pcre2_code> code(
      pcre2_compile(code_units(translated), translated.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE,
                    &error, &error_offset, nullptr),
      pcre2_code_free);
  if (!code) origin.fail("is not a regular expression: " + describe(error));
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);  // Where this fails, matching is only slower.

  return [code, place = origin.place()](std::string_view text, std::size_t from) -> std::optional<Span> {
    thread_local const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    // Checking the UTF-8 again for each match would take quadratic time.
    const int result = pcre2_match(code.get(), code_units(text), text.size(), from, PCRE2_NO_UTF_CHECK,
                                   match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) return {};
    if (result < 0) throw Error(place + " cannot be matched against this text: " + describe(result));
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
    return Span{bounds[0], bounds[1]};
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
