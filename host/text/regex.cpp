// `tokenizers` matches with Oniguruma. The part of its syntax that PCRE2 can read alike is translated, and
// the rest is refused.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>

#include "host/error.h"
#include "host/text/pattern.h"

namespace tenon::host::text {
namespace {

using Code = std::shared_ptr<pcre2_code>;

constexpr std::string_view kDigits = "0123456789";

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

Code compile(std::string_view source, int& error) {
  PCRE2_SIZE offset = 0;
  return {pcre2_compile(code_units(source), source.size(), PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error,
                        &offset, nullptr),
          pcre2_code_free};
}

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

bool has_at(std::string_view text, std::size_t offset, std::string_view choices) {
  return offset < text.size() && choices.contains(text[offset]);
}

/// The byte or the escape that `source` starts with.
std::string_view first_item(std::string_view source) {
  if (!source.starts_with('\\')) return source.substr(0, 1);
  const bool has_braces = starts_with_any(source, {"\\p{", "\\P{", "\\x{"});
  return source.substr(0, has_braces                  ? std::min(source.find('}'), source.size()) + 1
                          : source.starts_with("\\u") ? 6
                                                      : 2);
}

bool is_shared_escape(std::string_view source) {
  if (has_at(source, 1, "pP")) return has_at(source, 2, "{");
  if (has_at(source, 1, "x")) return has_at(source, 2, "{01234567");  // A higher one is a byte to Oniguruma.
  if (has_at(source, 1, kDigits)) return !has_at(source, 2, kDigits);
  return source.size() < 2 || has_at(source, 1, "aAdDefnrRsStuXzZ") ||
         std::isalnum(static_cast<unsigned char>(source[1])) == 0;
}

/// To Oniguruma {2}? is optional, {1,2}+ repeats twice over, and {1, 2} is text.
bool is_shared_count(std::string_view source) {
  const std::size_t end = source.find_first_not_of("0123456789, \t", 1);
  if (!has_at(source, end, "}")) return true;
  const std::string_view count = source.substr(0, end);
  const bool is_range = count.contains(',');
  return count.find_first_of(" \t") == std::string_view::npos &&
         !has_at(source, end + 1, is_range ? "+" : "+?");
}

/// Whether both read alike what `source` starts with.
bool is_shared(std::string_view source, bool in_class) {
  if (source.starts_with('\\')) return is_shared_escape(source);
  if (in_class) return !starts_with_any(source, {"[", "&&"});
  if (source.starts_with('{')) return is_shared_count(source);
  return !starts_with_any(source, {"(?", "(*", "[]", "[^]"}) ||
         starts_with_any(source, {"(?:", "(?=", "(?!", "(?<", "(?>", "(?i:"});
}

/// Where case is ignored, only Oniguruma matches one letter with two, as in "ß" and "ss", and only PCRE2
/// widens a property.
bool is_shared_caseless(std::string_view source) {
  std::string pair(source.substr(0, 2));
  for (char& c : pair) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return static_cast<unsigned char>(source[0]) < 0x80 &&
         !starts_with_any(pair, {"\\p", "\\u", "\\x", "ff", "fi", "fl", "ss", "st"});
}

std::string translate(std::string_view item) {
  // PCRE2's \s also matches U+180E.
  if (item == "\\s") return "\\p{White_Space}";
  if (item == "\\S") return "\\P{White_Space}";
  if (item.starts_with("\\u")) return "\\x{" + std::string(item.substr(2)) + "}";
  if (!starts_with_any(item, {"\\p{", "\\P{"})) return std::string(item);
  // To PCRE2 a script's bare name takes in the characters that it shares, such as "。" for Han.
  std::string script = std::string(item).insert(has_at(item, 3, "^") ? 4 : 3, "sc:");
  int error = 0;
  return compile(script, error) ? script : std::string(item);
}

std::string to_pcre2(std::string_view source, const Setting& origin) {
  std::string result = source.starts_with("(?i)") ? "(?i)" : "";
  source.remove_prefix(result.size());
  std::vector<bool> caseless{!result.empty()};  // For the whole, and each open group.
  for (bool in_class = false; !source.empty();) {
    if (!is_shared(source, in_class) || (caseless.back() && !is_shared_caseless(source))) origin.refuse();
    const std::string_view item = first_item(source);
    result += translate(item);
    if (item == "[" || item == "]") in_class = item == "[";
    if (!in_class) {
      if (item == "(") caseless.push_back(caseless.back() || source.starts_with("(?i:"));
      if (item == ")" && caseless.size() > 1) caseless.pop_back();
      if (source.starts_with("{,") && has_at(source, 2, kDigits)) result += '0';  // For PCRE2 before 10.43.
    }
    source.remove_prefix(item.size());
  }
  return result;
}

}  // namespace

Pattern regex_pattern(std::string_view source, const Setting& origin) {
  int error = 0;
  const Code code = compile(to_pcre2(source, origin), error);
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

}  // namespace tenon::host::text
