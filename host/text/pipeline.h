// What a Tokenizer is made of, once its files are read.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/text/utf8.h"
#include "host/text/vocabulary.h"

namespace tenon::host::text {

/// What happens to the ids of a whole text.
struct Framing {
  Ids before;
  Ids after;

  std::optional<std::size_t> max_length;
  bool cuts_start = false;

  std::optional<std::size_t> padded_length;
  std::size_t padded_multiple = 1;
  Id padding = 0;
  bool pads_start = false;
};

/// How tokens become text, in the order of the steps.
struct Spelling {
  /// Maps a token to bytes, and is told if it is the text's first.
  using Rewrite = std::function<std::string(std::string_view token, bool first)>;
  Rewrite rewrite;
  /// Whether "<0x0A>" stands for a byte.
  bool byte_tokens = false;
  /// Whether a special token is followed by a space and a new text, whose tokens are first until one shows.
  bool restarts_after_special = false;
  enum class Trim : std::uint8_t { nothing, first_space, both_ends } trim = Trim::nothing;
  /// transformers' clean_up_tokenization_spaces.
  bool tidies_spaces = false;
  /// Whether any of the above removes the space before the first word.
  bool drops_leading_space = false;

  struct Piece {
    std::string bytes;
    bool is_byte_token = false;
  };
  [[nodiscard]] Piece spell(std::string_view token, bool first) const;
};

/// Its functions refer to its vocabularies, so it stays where it was made.
struct Pipeline {
  Vocabulary model_tokens;
  Vocabulary added_tokens;
  Vocabulary added_spellings;  ///< The same as they are matched and decoded, which may be normalised.
  std::vector<bool> special;   ///< By id.
  /// Special tokens are not matched where they touch the `literal` spans, which are in order.
  std::function<Ids(std::string_view text, std::span<const Span> literal)> encode;
  Framing framing;
  Spelling spelling;

  [[nodiscard]] bool is_special(Id id) const {
    return static_cast<std::size_t>(id) < special.size() && special[id];
  }
  [[nodiscard]] std::optional<Id> id_of(std::string_view token) const {
    const std::optional<Id> added = added_tokens.find(token);
    return added ? added : model_tokens.find(token);
  }
  [[nodiscard]] std::optional<std::string_view> token(Id id) const {
    const std::optional<std::string_view> added = added_spellings.token(id);
    return added ? added : model_tokens.token(id);
  }
};

std::shared_ptr<const Pipeline> load_pipeline(const std::filesystem::path& folder);

/// transformers' repairs of the spaces that a tokenizer put around punctuation, in the order that they apply.
struct Repair {
  std::string_view from;
  std::string_view to;
};
inline constexpr Repair kSpaceRepairs[] = {{" .", "."},     {" ?", "?"},     {" !", "!"},   {" ,", ","},
                                           {" ' ", "'"},    {" n't", "n't"}, {" 'm", "'m"}, {" 's", "'s"},
                                           {" 've", "'ve"}, {" 're", "'re"}};

}  // namespace tenon::host::text
