#include <algorithm>

#include "host/text/components.h"

namespace tenon::host::text {
namespace {

/// Takes the longest token again and again. A word that cannot be finished that way is unknown as a whole.
class WordPiece {
 public:
  WordPiece(const Setting& setting, const Vocabulary& vocabulary, Id unknown)
      : unknown_(unknown), max_characters_(setting["max_input_chars_per_word"].id()) {
    const std::string prefix = setting["continuing_subword_prefix"].text();
    for (Id id = 0; std::cmp_less(id, vocabulary.id_limit()); ++id) {
      const std::string_view token = vocabulary.token(id).value_or("");
      starts_.add(token, id);
      if (token.starts_with(prefix)) continuations_.add(token.substr(prefix.size()), id);
    }
  }

  void operator()(std::string_view word, Ids& ids) const {
    if (std::ssize(word) - std::ranges::count_if(word, is_continuation) > max_characters_)
      return ids.push_back(unknown_);
    const std::size_t first = ids.size();
    for (const Trie* tokens = &starts_; !word.empty(); tokens = &continuations_) {
      const std::optional<Trie::Match> match = tokens->longest_prefix(word);
      if (!match) {
        ids.resize(first);
        return ids.push_back(unknown_);
      }
      ids.push_back(match->value);
      word.remove_prefix(match->size);
    }
  }

 private:
  Id unknown_;
  std::ptrdiff_t max_characters_;
  Trie starts_;
  Trie continuations_;
};

}  // namespace

Model read_wordpiece(const Setting& setting, const Vocabulary& vocabulary) {
  const Id unknown = require_token(vocabulary, setting["unk_token"].text(), setting["unk_token"]);
  return {WordPiece(setting, vocabulary, unknown), unknown};
}

}  // namespace tenon::host::text
