#include <algorithm>

#include "host/text/components.h"
#include "host/text/pattern.h"
#include "host/text/unicode.h"

namespace tenon::host::text {
namespace {

Normalizer in_sequence(std::vector<Normalizer> steps) {
  std::erase(steps, nullptr);
  if (steps.empty()) return {};
  return [steps = std::move(steps)](std::string_view text) {
    std::string result(text);
    for (const Normalizer& step : steps) result = step(result);
    return result;
  };
}

Normalizer to_form(NormalForm form) {
  return [form](std::string_view text) { return normalize(text, form); };
}

std::string clean_for_bert(std::string_view text) {
  std::string clean;
  for_each_character(text, [&](std::string_view character) {
    const char32_t code = code_point(character);
    const bool is_layout = code == '\t' || code == '\n' || code == '\r';
    if (code == U'\uFFFD' || (is_invisible(code) && !is_layout)) return;
    append(clean, is_space(code) ? ' ' : code);
  });
  return clean;
}

bool is_ideograph(char32_t code) {
  constexpr std::pair<char32_t, char32_t> kBlocks[] = {
      {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
      {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
  return code >= kBlocks[0].first && std::ranges::any_of(kBlocks, [&](auto block) {
           return code >= block.first && code <= block.second;
         });
}

std::string space_ideographs(std::string_view text) {
  std::string spaced;
  for_each_character(text, [&](std::string_view character) {
    const char32_t code = code_point(character);
    if (!is_ideograph(code)) return append(spaced, code);
    spaced.append(" ").append(character).append(" ");
  });
  return spaced;
}

std::string strip_accents(std::string_view text) {
  return replace_all(normalize(text, NormalForm::nfd), character_pattern(is_nonspacing_mark), "");
}

Normalizer read_bert(const Setting& setting) {
  const bool lowers = setting["lowercase"].flag_or(true);
  std::vector<Normalizer> steps;
  if (setting["clean_text"].flag_or(true)) steps.emplace_back(clean_for_bert);
  if (setting["handle_chinese_chars"].flag_or(true)) steps.emplace_back(space_ideographs);
  if (setting["strip_accents"].flag_or(lowers)) steps.emplace_back(strip_accents);
  if (lowers) steps.emplace_back(lowercase);
  return in_sequence(std::move(steps));
}

Normalizer read_strip(const Setting& setting) {
  return [left = setting["strip_left"].flag_or(true),
          right = setting["strip_right"].flag_or(true)](std::string_view text) {
    if (left) text.remove_prefix(skip_spaces(text, 0));
    return std::string(right ? text.substr(0, skip_spaces_back(text, text.size())) : text);
  };
}

}  // namespace

Normalizer read_normalizer(const Setting& setting) {
  if (!setting.present()) return {};
  const std::string type = setting["type"].text();
  if (type == "NFC") return to_form(NormalForm::nfc);
  if (type == "NFD") return to_form(NormalForm::nfd);
  if (type == "NFKC") return to_form(NormalForm::nfkc);
  if (type == "NFKD") return to_form(NormalForm::nfkd);
  if (type == "Lowercase") return lowercase;
  if (type == "BertNormalizer") return read_bert(setting);
  if (type == "Precompiled") return read_charsmap(setting["precompiled_charsmap"]);
  if (type == "Strip") return read_strip(setting);
  if (type == "Prepend") {
    return [prefix = setting["prepend"].text()](std::string_view text) {
      return text.empty() ? "" : prefix + std::string(text);
    };
  }
  if (type == "Replace") {
    return [pattern = read_pattern(setting["pattern"]), content = setting["content"].text()](
               std::string_view text) { return replace_all(text, pattern, content); };
  }
  if (type != "Sequence") setting["type"].refuse();
  std::vector<Normalizer> steps;
  for (const Setting& step : setting["normalizers"].items()) steps.push_back(read_normalizer(step));
  return in_sequence(std::move(steps));
}

}  // namespace tenon::host::text
