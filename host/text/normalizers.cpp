#include <algorithm>
#include <iterator>

#include "host/text/components.h"
#include "host/text/unicode.h"

namespace tenon::host::text {
namespace {

struct Step {
  Rewrite apply;
  /// The size of what `tokenizers` traces to a text's head, where that is not what the head alone becomes.
  std::function<std::size_t(const Normalized&)> own_head{};

  [[nodiscard]] std::size_t head_after(const Normalized& before) const {
    if (before.head == 0) return 0;
    return own_head ? own_head(before) : apply(std::string_view(before.text).substr(0, before.head)).size();
  }
};

/// A replacement is traced to the last character that it replaces.
Step replacing(const Replace& replace) {
  const auto head = [replace](const Normalized& before) {
    const Pattern in_head = [&](std::string_view text, std::size_t from) {
      return from <= before.head ? replace.pattern(text, from) : std::nullopt;
    };
    std::size_t size = before.head;
    for_each_match(in_head, before.text, [&](Span match) {
      size -= std::min(match.end, before.head) - std::min(match.begin, before.head);
      if (match.end <= before.head) size += replace.content.size();
    });
    return size;
  };
  return {replace, head};
}

/// A first character that it deletes leaves its place to the next.
Step precompiled(const Rewrite& rewrite) {
  return {rewrite, [rewrite](const Normalized& before) {
            return std::max<std::size_t>(Step{rewrite}.head_after(before), 1);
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
  if (setting["clean_text"].flag_or(true)) steps.push_back({clean_for_bert});
  if (setting["handle_chinese_chars"].flag_or(true)) steps.push_back({space_ideographs});
  if (setting["strip_accents"].flag_or(lowers)) steps.push_back({strip_accents});
  if (lowers) steps.push_back({lowercase});
  return steps;
}

std::string strip_left(std::string_view text) { return std::string(text.substr(skip_spaces(text, 0))); }

std::string strip_right(std::string_view text) {
  return std::string(text.substr(0, skip_spaces_back(text, text.size())));
}

std::vector<Step> read_strip(const Setting& setting) {
  std::vector<Step> steps;
  if (setting["strip_left"].flag_or(true)) steps.push_back({strip_left});
  if (setting["strip_right"].flag_or(true)) steps.push_back({strip_right, &Normalized::head});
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
  if (type == "Precompiled") return {precompiled(read_charsmap(setting["precompiled_charsmap"]))};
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
      result = {step.apply(result.text), step.head_after(result)};
      while (result.head < result.text.size() && is_continuation(result.text[result.head])) ++result.head;
      result.head = std::min(result.head, result.text.size());
      require_modest_growth(text.size(), result.text.size(), place);
    }
    return result;
  };
}

}  // namespace tenon::host::text
