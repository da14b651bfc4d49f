#include <algorithm>
#include <iterator>

#include "host/text/components.h"
#include "host/text/unicode.h"

namespace tenon::host::text {
namespace {

struct Step {
  Rewrite apply;
  /// Whether the result starts with something from later than the first character. Empty if it never does.
  std::function<bool(std::string_view text)> drops_start{};
};

/// For a rewrite that may delete characters, each for what it is by itself.
Step deleting(const Rewrite& rewrite) {
  return {rewrite, [rewrite](std::string_view text) { return rewrite(character_at(text, 0)).empty(); }};
}

/// `tokenizers` traces a replacement to the last character that it replaces.
Step replacing(const Replace& replace) {
  return {replace, [replace](std::string_view text) {
            const std::optional<Span> match = replace.pattern(text, 0);
            return match && match->begin == 0 &&
                   match->end > (replace.content.empty() ? 0 : character_at(text, 0).size());
          }};
}

std::vector<Step> to_form(NormalForm form) {
  return {{[form](std::string_view text) { return normalize(text, form); }}};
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

std::vector<Step> read_bert(const Setting& setting) {
  const bool lowers = setting["lowercase"].flag_or(true);
  std::vector<Step> steps;
  if (setting["clean_text"].flag_or(true)) steps.push_back(deleting(clean_for_bert));
  if (setting["handle_chinese_chars"].flag_or(true)) steps.push_back({space_ideographs});
  if (setting["strip_accents"].flag_or(lowers)) steps.push_back(deleting(strip_accents));
  if (lowers) steps.push_back({lowercase});
  return steps;
}

std::string strip_left(std::string_view text) { return std::string(text.substr(skip_spaces(text, 0))); }

std::string strip_right(std::string_view text) {
  return std::string(text.substr(0, skip_spaces_back(text, text.size())));
}

std::vector<Step> read_strip(const Setting& setting) {
  std::vector<Step> steps;
  if (setting["strip_left"].flag_or(true)) steps.push_back(deleting(strip_left));
  if (setting["strip_right"].flag_or(true)) steps.push_back({strip_right});
  return steps;
}

std::vector<Step> read_step(const Setting& setting) {
  const std::string type = setting["type"].text();
  if (type == "NFC") return to_form(NormalForm::nfc);
  if (type == "NFD") return to_form(NormalForm::nfd);
  if (type == "NFKC") return to_form(NormalForm::nfkc);
  if (type == "NFKD") return to_form(NormalForm::nfkd);
  if (type == "Lowercase") return {{lowercase}};
  if (type == "BertNormalizer") return read_bert(setting);
  if (type == "Precompiled") return {{read_charsmap(setting["precompiled_charsmap"])}};
  if (type == "Strip") return read_strip(setting);
  if (type == "Replace") return {replacing(Replace(setting))};
  if (type != "Prepend") setting["type"].refuse();
  return {
      {[prefix = setting["prepend"].text()](std::string_view text) { return prefix + std::string(text); }}};
}

}  // namespace

Normalizer read_normalizer(const Setting& setting) {
  std::vector<Step> steps;
  for (const Setting& step : steps_of(setting, "normalizers")) {
    std::ranges::move(read_step(step), std::back_inserter(steps));
  }
  return [steps = std::move(steps), place = setting.place()](std::string_view text) {
    Normalized result = keep_text(text);
    for (const Step& step : steps) {
      if (result.text.empty()) break;
      if (step.drops_start && step.drops_start(result.text)) result.keeps_start = false;
      result.text = step.apply(result.text);
      require_modest_growth(text.size(), result.text.size(), place);
    }
    return result;
  };
}

}  // namespace tenon::host::text
