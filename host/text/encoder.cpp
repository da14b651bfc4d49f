#include "host/text/encoder.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "host/text/unicode.h"

namespace tenon::host::text {
namespace {

/// The first of the ordered `spans` that ends after `offset`, and all that follow.
std::span<const Span> spans_after(std::span<const Span> spans, std::size_t offset) {
  return {std::ranges::upper_bound(spans, offset, {}, &Span::end), spans.end()};
}

bool touches(std::span<const Span> spans, Span other) {
  const std::span<const Span> later = spans_after(spans, other.begin);
  return !later.empty() && later.front().begin < other.end;
}

bool stands_alone(std::string_view text, Span span) {
  return (span.begin == 0 || !is_word_character(code_point(character_before(text, span.begin)))) &&
         (span.end == text.size() || !is_word_character(code_point(character_at(text, span.end))));
}

/// Finds added tokens: the leftmost, and of those the longest.
class AddedTokenFinder {
 public:
  void add(const AddedToken& token) {
    trie_.add(token.content, static_cast<std::int32_t>(tokens_.size()));
    tokens_.push_back(token);
    finds_special_ |= token.special;
  }

  [[nodiscard]] bool finds_special() const { return finds_special_; }

  /// Appends the tokens' ids, and calls `encode_between` in its turn for each span of other text.
  template <class Encode>
  void split(std::string_view text, std::span<const Span> literal, Ids& ids,
             const Encode& encode_between) const {
    std::size_t done = 0;
    for (std::size_t offset = 0; offset < text.size() && !tokens_.empty();) {
      const std::optional<Trie::Match> match = trie_.longest_prefix(text.substr(offset));
      if (!match) {
        ++offset;
        continue;
      }
      const AddedToken& token = tokens_[match->value];
      const Span found{offset, offset + match->size};
      offset = found.end;
      if ((token.special && touches(literal, found)) || (token.single_word && !stands_alone(text, found)))
        continue;

      if (done < found.begin) {
        const std::string_view between = Span{done, found.begin}.of(text);
        const std::size_t size =
            token.strips_left ? skip_spaces_back(between, between.size()) : between.size();
        if (size > 0) encode_between(Span{done, done + size});
      }
      ids.push_back(token.id);
      done = token.strips_right ? skip_spaces(text, std::max(done, found.end)) : found.end;
    }
    if (done < text.size()) encode_between(Span{done, text.size()});
  }

 private:
  Trie trie_;
  std::vector<AddedToken> tokens_;
  bool finds_special_ = false;
};

/// Encodes the words of one text. Most have been seen before, and then their ids are copied.
class WordEncoder {
 public:
  WordEncoder(const Model& model, Ids& ids) : model_(model), ids_(ids) {}

  void encode(std::string_view word) {
    if (const std::optional<Id> seen = words_.find(word)) {
      for (std::size_t i = places_[*seen].begin; i < places_[*seen].end; ++i) ids_.push_back(ids_[i]);
      return;
    }
    const std::size_t begin = ids_.size();
    model_.encode(word, ids_);
    if (word.size() > kLongestWord || places_.size() == kMostWords) return;
    words_.add(word, static_cast<Id>(places_.size()));
    places_.push_back({begin, ids_.size()});
  }

 private:
  // Enough for the common words of a book, in a few megabytes at most.
  static constexpr std::size_t kLongestWord = 64;
  static constexpr std::size_t kMostWords = 1 << 16;

  const Model& model_;
  Ids& ids_;
  Vocabulary words_;
  std::vector<Span> places_;  // Where in `ids_` each word first was.
};

class Encoder {
 public:
  Encoder(const Pipeline& pipeline, Steps steps)
      : pipeline_(pipeline),
        normalizer_(std::move(steps.normalizer)),
        pre_tokenizer_(std::move(steps.pre_tokenizer)),
        model_(std::move(steps.model)) {
    std::set<Id> added;  // A later entry for a token replaces an earlier one.
    for (const AddedToken& token : std::views::reverse(steps.added_tokens)) {
      if (added.insert(token.id).second) (token.normalized ? normalized_tokens_ : raw_tokens_).add(token);
    }
  }

  Ids operator()(std::string_view text, std::span<const Span> literal) const {
    const Model literal_model{[this](std::string_view word, Ids& ids) { encode_as_text(word, ids); }};
    Ids ids;
    WordEncoder words(literal.empty() ? model_ : literal_model, ids);
    const WordSink sink = [&](Word word) { words.encode(word.text); };
    raw_tokens_.split(text, literal, ids, [&](Span raw) {
      const Normalized normal = normalizer_(raw.of(text));
      const Word whole{normal.text, raw.begin == 0 ? normal.head : 0};
      normalized_tokens_.split(normal.text, normalized_spans(text, raw, literal), ids,
                               [&](Span part) { pre_tokenizer_(whole.part(part), sink); });
    });
    return ids;
  }

 private:
  /// Where the `literal` spans of `text` lie once its `part` is normalised.
  [[nodiscard]] std::vector<Span> normalized_spans(std::string_view text, Span part,
                                                   std::span<const Span> literal) const {
    if (!normalized_tokens_.finds_special()) return {};
    const auto moved = [&](std::size_t offset) {
      const std::string_view before = Span{part.begin, std::clamp(offset, part.begin, part.end)}.of(text);
      return normalizer_(before).text.size();
    };
    std::vector<Span> spans;
    for (const Span span : spans_after(literal, part.begin)) {
      if (span.begin >= part.end) break;
      spans.push_back({moved(span.begin), moved(span.end)});
    }
    return spans;
  }

  /// A model may have special tokens among its own, as T5's has "</s>". Those are spelled out.
  void encode_as_text(std::string_view word, Ids& ids) const {
    Ids found;
    model_.encode(word, found);
    for (const Id id : found) {
      if (!pipeline_.is_special(id) || id == model_.unknown) {
        ids.push_back(id);
        continue;
      }
      for_each_character(pipeline_.model_tokens.token(id).value_or(""),
                         [&](std::string_view character) { model_.encode(character, ids); });
    }
  }

  const Pipeline& pipeline_;
  AddedTokenFinder raw_tokens_;
  Normalizer normalizer_;
  AddedTokenFinder normalized_tokens_;
  PreTokenizer pre_tokenizer_;
  Model model_;
};

}  // namespace

AddedToken read_added_token(const Setting& setting) {
  const bool special = setting["special"].flag_or(false);
  return {.content = setting["content"].text(),
          .special = special,
          .normalized = setting["normalized"].flag_or(!special),
          .single_word = setting["single_word"].flag_or(false),
          .strips_left = setting["lstrip"].flag_or(false),
          .strips_right = setting["rstrip"].flag_or(false)};
}

// `tokenizers` also numbers them afresh, whatever ids the file states.
void set_encoder(Pipeline& pipeline, Steps steps) {
  std::erase_if(steps.added_tokens, [](const AddedToken& token) { return token.content.empty(); });
  auto next_id = static_cast<Id>(pipeline.model_tokens.entries());
  for (AddedToken& token : steps.added_tokens) {
    const std::optional<Id> known = pipeline.id_of(token.content);
    token.id = known ? *known : next_id++;
    pipeline.added_tokens.add(token.content, token.id);
    if (token.normalized) token.content = steps.normalizer(token.content).text;
    pipeline.added_spellings.add(token.content, token.id);
    pipeline.special.resize(pipeline.added_tokens.id_limit());
    if (token.special) pipeline.special[token.id] = true;
  }
  pipeline.encode = Encoder(pipeline, std::move(steps));
}

}  // namespace tenon::host::text
