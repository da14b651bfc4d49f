#include <set>

#include "host/text/components.h"
#include "host/text/unicode.h"

namespace tenon::host::text {
namespace {

/// What a ByteLevel step with `use_regex` splits by.
constexpr std::string_view kByteLevelWords =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// What becomes of a delimiter.
enum class Behavior : std::uint8_t { removed, isolated, joins_previous, joins_next, contiguous };

Behavior read_behavior(const Setting& setting) {
  const std::string name = setting.text();
  if (name == "Removed") return Behavior::removed;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "MergedWithPrevious") return Behavior::joins_previous;
  if (name == "MergedWithNext") return Behavior::joins_next;
  if (name == "Contiguous") return Behavior::contiguous;
  setting.refuse();
}

bool stay_together(Behavior behavior, bool left_delimits, bool right_delimits) {
  switch (behavior) {
    case Behavior::joins_previous: return !left_delimits && right_delimits;
    case Behavior::joins_next: return left_delimits && !right_delimits;
    case Behavior::contiguous: return left_delimits == right_delimits;
    default: return false;
  }
}

/// The delimiters are the matches, or with `invert` what lies between them.
PreTokenizer split(Pattern pattern, Behavior behavior, bool invert = false) {
  return [pattern = std::move(pattern), behavior, invert](Word word, const WordSink& sink) {
    Span open;
    bool open_delimits = false;
    const auto close = [&] {
      const bool removed = open_delimits && behavior == Behavior::removed;
      if (open.begin < open.end && !removed) sink(word.part(open));
      open.begin = open.end;
    };
    const auto extend = [&](std::size_t end, bool delimits) {
      if (!stay_together(behavior, open_delimits, delimits)) close();
      open.end = end;
      open_delimits = delimits;
    };
    for_each_match(pattern, word.text, [&](Span match) {
      if (open.end < match.begin) extend(match.begin, invert);
      extend(match.end, !invert);
    });
    if (open.end < word.text.size()) extend(word.text.size(), invert);
    close();
  };
}

void run_steps(std::span<const PreTokenizer> steps, Word word, const WordSink& sink) {
  if (steps.size() == 1) return steps[0](word, sink);
  const auto rest = [&](Word part) { run_steps(steps.subspan(1), part, sink); };
  steps[0](word, std::cref(rest));
}

PreTokenizer in_sequence(std::vector<PreTokenizer> steps) {
  if (steps.empty()) return keep_whole;
  return [steps = std::move(steps)](Word word, const WordSink& sink) { run_steps(steps, word, sink); };
}

void prefix_space(Word word, const WordSink& sink) {
  if (word.text.starts_with(' ')) return sink(word);
  sink({std::string(" ").append(word.text), word.head > 0 ? word.head + 1 : 0});
}

void spell_bytes(Word word, const WordSink& sink) {
  std::string spelled;
  std::size_t head = 0;
  for (std::size_t place = 0; place < word.text.size(); ++place) {
    append(spelled, byte_level_character(word.text[place]));
    if (place < word.head) head = spelled.size();
  }
  sink({spelled, head});
}

PreTokenizer read_byte_level(const Setting& setting) {
  std::vector<PreTokenizer> steps;
  if (setting["add_prefix_space"].flag_or(true)) steps.emplace_back(prefix_space);
  if (setting["use_regex"].flag_or(true)) {
    steps.push_back(split(regex_pattern(kByteLevelWords, setting), Behavior::isolated));
  }
  steps.emplace_back(spell_bytes);
  return in_sequence(std::move(steps));
}

PreTokenizer read_metaspace(const Setting& setting) {
  const Metaspace rule(setting);
  PreTokenizer mark_spaces = [rule, space = string_pattern(" ")](Word word, const WordSink& sink) {
    std::string marked = replace_all(word.text, space, rule.mark);
    const bool prepends = rule.prepend == Metaspace::Prepend::always ||
                          (rule.prepend == Metaspace::Prepend::first && word.head > 0);
    if (prepends && !marked.starts_with(rule.mark)) marked.insert(0, rule.mark);
    sink({marked});  // No later step asks for the head.
  };
  if (!setting["split"].flag_or(true)) return mark_spaces;
  return in_sequence({std::move(mark_spaces), split(string_pattern(rule.mark), Behavior::joins_next)});
}

PreTokenizer split_at_spaces() { return split(character_pattern(is_space), Behavior::removed); }

PreTokenizer read_step(const Setting& setting) {
  const std::string type = setting["type"].text();
  if (type == "ByteLevel") return read_byte_level(setting);
  if (type == "Metaspace") return read_metaspace(setting);
  if (type == "WhitespaceSplit") return split_at_spaces();
  if (type == "BertPreTokenizer") {
    return in_sequence({split_at_spaces(), split(character_pattern(is_punctuation), Behavior::isolated)});
  }
  if (type == "Digits") {
    const bool individual = setting["individual_digits"].flag_or(false);
    return split(character_pattern(is_number), individual ? Behavior::isolated : Behavior::contiguous);
  }
  if (type == "Split") {
    return split(read_pattern(setting["pattern"]), read_behavior(setting["behavior"]),
                 setting["invert"].flag_or(false));
  }
  setting["type"].refuse();
}

}  // namespace

PreTokenizer read_pre_tokenizer(const Setting& setting) {
  std::vector<PreTokenizer> steps;
  std::set<std::string> seen;
  for (const Setting& step : steps_of(setting, "pretokenizers")) {
    // Only these two make words longer, and each repeat could double them.
    const std::string type = step["type"].text();
    if (!seen.insert(type).second && (type == "ByteLevel" || type == "Metaspace")) step.refuse();
    steps.push_back(read_step(step));
  }
  return in_sequence(std::move(steps));
}

}  // namespace tenon::host::text
