// The steps that tokenizer.json names. Each reader refuses a type that it does not know.
#pragma once

#include <functional>

#include "host/text/document.h"
#include "host/text/pattern.h"
#include "host/text/pipeline.h"

namespace tenon::host::text {

/// `setting` itself, or the steps that a Sequence lists under `key`, at any depth. None if it is absent.
std::vector<Setting> steps_of(const Setting& setting, std::string_view key);

/// The most that a step may put in the place of one match. The longest decomposition in Unicode has 33 bytes.
inline constexpr std::size_t kMaxInsertedBytes = 256;

/// Steps multiply each other's growth, so a few bytes of a file could ask for any amount of memory. Throws an
/// Error that blames `place` if a text has grown far more than any normal form makes it.
void require_modest_growth(std::size_t original, std::size_t grown, const std::string& place);

struct Normalized {
  std::string text;
  std::size_t head;  ///< Its first bytes, which came of the original's first character.
};
using Normalizer = std::function<Normalized(std::string_view text)>;

inline Normalized keep_text(std::string_view text) {
  return {std::string(text), text.empty() ? 0 : character_at(text, 0).size()};
}
Normalizer read_normalizer(const Setting& setting);

using Rewrite = std::function<std::string(std::string_view text)>;
/// SentencePiece's table of replacements, in base 64.
Rewrite read_charsmap(const Setting& setting);

struct Word {
  std::string_view text;  ///< Not empty.
  std::size_t head = 0;   ///< Its first bytes, which came of the whole text's first character.

  [[nodiscard]] Word part(Span span) const { return {span.of(text), head - std::min(head, span.begin)}; }
};
using WordSink = std::function<void(Word)>;
using PreTokenizer = std::function<void(Word, const WordSink&)>;

inline void keep_whole(Word word, const WordSink& sink) { sink(word); }
PreTokenizer read_pre_tokenizer(const Setting& setting);

/// What the Replace normaliser and decoder share.
struct Replace {
  explicit Replace(const Setting& setting);
  std::string operator()(std::string_view text) const { return replace_all(text, pattern, content); }

  Pattern pattern;
  std::string content;
};

/// What the Metaspace pre-tokenizer and decoder share.
struct Metaspace {
  explicit Metaspace(const Setting& setting);

  std::string mark;
  enum class Prepend : std::uint8_t { always, first, never } prepend = Prepend::always;
};

/// The printable character that stands for a byte in a byte-level vocabulary.
constexpr char32_t byte_level_character(unsigned char byte) {
  // The 68 bytes that Latin-1 does not print take the code points from U+0100 on, in order.
  if (byte <= 0x20) return 0x100 + byte;
  if (byte >= 0x7F && byte <= 0xA0) return 0x121 + (byte - 0x7F);
  return byte == 0xAD ? 0x143 : byte;
}

struct Model {
  /// Appends the ids of one word.
  std::function<void(std::string_view word, Ids& ids)> encode;
  std::optional<Id> unknown;
};

// A model refers to its vocabulary.
Model read_bpe(const Setting& setting, const Vocabulary& vocabulary, const Table& merges);
Model read_unigram(const Setting& setting, const Vocabulary& vocabulary, std::vector<double> scores);
Model read_wordpiece(const Setting& setting, const Vocabulary& vocabulary);

/// From an object of tokens and ids, or a list of tokens and scores.
Vocabulary read_vocabulary(const Setting& origin, const Table& table);
/// `origin` is blamed if the token is missing.
Id require_token(const Vocabulary& vocabulary, std::string_view token, const Setting& origin);
/// Appends "<0x0A>" and so on for each byte, if the vocabulary has them all.
bool append_byte_tokens(const Vocabulary& vocabulary, std::string_view bytes, Ids& ids);

Spelling read_decoder(const Setting& setting);

}  // namespace tenon::host::text
