// Text to token ids and back, as a checkpoint's own tokenizer does it. Faults throw tenon::host::Error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::host {

namespace text {
struct Pipeline;
}

struct EncodeOptions {
  /// Puts the tokenizer's own tokens around the text, such as [CLS] and [SEP].
  bool add_special = true;
  /// Reads "</s>" in the text as that token. If false, it stays text.
  bool match_special = true;
  /// Cuts the text so that the result, added tokens included, has at most this many ids.
  std::optional<std::size_t> max_tokens;
  /// Truncates and pads as tokenizer.json says, like the `tokenizers` library. `max_tokens` overrides the
  /// cut.
  bool length_from_file = false;
};

/// A part of a text. A special token that lies even partly in a literal segment stays text.
struct Segment {
  std::string_view text;
  bool literal = false;
};

struct DecodeOptions {
  bool skip_special = true;
  /// The ids follow a prompt, so a space before the first word is kept.
  bool continues_text = false;
};

/// What a tokenizer may read of its folder.
inline constexpr const char* kTokenizerFiles[] = {"tokenizer.json", "tokenizer_config.json", "source.spm",
                                                  "vocab.json"};

[[nodiscard]] bool has_tokenizer(const std::filesystem::path& folder);

/// Immutable: copies share one vocabulary, and any number of threads may use it at once.
class Tokenizer {
 public:
  /// Reads tokenizer.json, or else Marian's source.spm and vocab.json, and tokenizer_config.json if it is
  /// there.
  explicit Tokenizer(const std::filesystem::path& folder);

  /// `text` must be UTF-8.
  [[nodiscard]] std::vector<std::int32_t> encode(std::string_view text,
                                                 const EncodeOptions& options = {}) const;
  /// Encodes the segments as one text.
  [[nodiscard]] std::vector<std::int32_t> encode(std::span<const Segment> segments,
                                                 const EncodeOptions& options = {}) const;

  /// Always valid UTF-8. Ids outside the vocabulary give nothing, since models often pad theirs.
  [[nodiscard]] std::string decode(std::span<const std::int32_t> ids, bool skip_special = true) const;

  /// One more than the highest id.
  [[nodiscard]] std::size_t size() const;
  /// `token` is spelled as in the vocabulary: "<|endoftext|>", "▁the".
  [[nodiscard]] std::optional<std::int32_t> id_of(std::string_view token) const;
  [[nodiscard]] bool is_special(std::int32_t id) const;

  /// What `id` adds in the middle of a text: maybe part of a character, and nothing for a special token.
  [[nodiscard]] std::string piece_bytes(std::int32_t id) const;
  /// Whether a text leaves out the space that its first piece starts with.
  [[nodiscard]] bool drops_leading_space() const;

 private:
  friend class TextStream;

  std::shared_ptr<const text::Pipeline> pipeline_;
};

/// Decodes ids as they come. Each result is whole characters, and together they are `decode`'s text.
class TextStream {
 public:
  explicit TextStream(const Tokenizer& tokenizer, const DecodeOptions& options = {});

  /// The text that no later id can change. It may be empty.
  [[nodiscard]] std::string push(std::int32_t id);
  /// The rest, after the last id.
  [[nodiscard]] std::string finish();

 private:
  std::string end_byte_run();
  std::string trim(std::string piece);
  std::string tidy(std::string piece, bool last);

  std::shared_ptr<const text::Pipeline> pipeline_;
  bool skip_special_;
  bool first_token_;
  bool at_start_;
  // What each step holds back.
  std::string byte_run_;
  std::string partial_character_;
  std::string trailing_spaces_;
  std::vector<std::string> partial_matches_;
};

}  // namespace tenon::host
