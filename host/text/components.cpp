// What the readers of several kinds of step share.
#include "host/text/components.h"

#include "host/error.h"

namespace tenon::host::text {
namespace {

/// Each pre-tokenizer is a level of recursion.
constexpr std::size_t kMaxSteps = 256;

void append_steps(const Setting& setting, std::string_view key, std::vector<Setting>& steps) {
  if (setting["type"].text() != "Sequence") {
    if (steps.size() == kMaxSteps) setting.fail("is one step too many");
    return steps.push_back(setting);
  }
  if (!setting[key].present()) setting[key].fail("is missing");
  for (const Setting& step : setting[key].items()) append_steps(step, key, steps);
}

}  // namespace

std::vector<Setting> steps_of(const Setting& setting, std::string_view key) {
  std::vector<Setting> steps;
  if (setting.present()) append_steps(setting, key, steps);
  return steps;
}

void require_modest_growth(std::size_t original, std::size_t grown, const std::string& place) {
  constexpr std::size_t kMaxGrowth = 32;  // NFKD reaches 11.
  if (grown <= (kMaxGrowth * original) + kMaxInsertedBytes) return;
  throw Error(place + " makes a text more than " + std::to_string(kMaxGrowth) + " times as long");
}

Replace::Replace(const Setting& setting)
    : pattern(read_pattern(setting["pattern"])), content(setting["content"].text()) {
  if (content.size() > kMaxInsertedBytes) setting["content"].refuse();
}

Metaspace::Metaspace(const Setting& setting) : mark(setting["replacement"].text()) {
  if (mark.empty() || character_at(mark, 0) != mark) setting["replacement"].fail("must be one character");
  const Setting scheme = setting["prepend_scheme"];
  const std::string name = scheme.text_or(setting["add_prefix_space"].flag_or(true) ? "always" : "never");
  if (name != "always" && name != "first" && name != "never") scheme.refuse();
  prepend = name == "always" ? Prepend::always : name == "first" ? Prepend::first : Prepend::never;
}

}  // namespace tenon::host::text
