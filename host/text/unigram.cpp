#include <algorithm>

#include "host/text/components.h"

namespace tenon::host::text {
namespace {

/// How much less an unknown character scores than the worst token.
constexpr double kUnknownPenalty = 10;

/// Splits a word into the tokens with the highest sum of scores.
class Unigram {
 public:
  Unigram(const Vocabulary& vocabulary, std::vector<double> scores, Id unknown, bool byte_fallback)
      : vocabulary_(vocabulary),
        scores_(std::move(scores)),
        unknown_(unknown),
        unknown_score_(std::ranges::min(scores_) - kUnknownPenalty),
        byte_fallback_(byte_fallback) {
    for (Id id = 0; id < std::ssize(scores_); ++id) tokens_.add(vocabulary.token(id).value_or(""), id);
  }

  void operator()(std::string_view word, Ids& ids) const {
    const std::vector<Step> best = best_steps(word);
    // The path is known from its end, so ids are appended backwards and then turned round.
    const auto first = std::ssize(ids);
    for (std::size_t end = word.size(); end > 0;) {
      std::size_t begin = best[end].from;
      if (best[end].id == unknown_) {
        while (begin > 0 && best[begin].id == unknown_) begin = best[begin].from;
        const auto run = std::ssize(ids);
        append_unknown(Span{begin, end}.of(word), ids);
        std::reverse(ids.begin() + run, ids.end());
      } else {
        ids.push_back(best[end].id);
      }
      end = begin;
    }
    std::reverse(ids.begin() + first, ids.end());
  }

 private:
  /// The last token of the best path to an offset.
  struct Step {
    double score = 0;
    std::size_t from = 0;
    Id id = -1;
  };

  [[nodiscard]] std::vector<Step> best_steps(std::string_view word) const {
    std::vector<Step> best(word.size() + 1);
    for (std::size_t from = 0; from < word.size();) {
      const auto offer = [&](std::size_t size, Id id, double score) {
        Step& step = best[from + size];
        const double total = best[from].score + score;
        if (step.id < 0 || total > step.score) step = {total, from, id};
      };
      const std::size_t character_size = character_at(word, from).size();
      bool is_known = false;
      tokens_.for_each_prefix(word.substr(from), [&](Trie::Match match) {
        offer(match.size, match.value, scores_[match.value]);
        is_known |= match.size == character_size;
      });
      if (!is_known) offer(character_size, unknown_, unknown_score_);
      from += character_size;
    }
    return best;
  }

  void append_unknown(std::string_view run, Ids& ids) const {
    const std::optional<Id> whole = vocabulary_.find(run);
    if (whole || !byte_fallback_ || !append_byte_tokens(vocabulary_, run, ids))
      ids.push_back(whole.value_or(unknown_));
  }

  const Vocabulary& vocabulary_;
  std::vector<double> scores_;  // By id.
  Id unknown_;
  double unknown_score_;
  bool byte_fallback_;
  Trie tokens_;
};

}  // namespace

Model read_unigram(const Setting& setting, const Vocabulary& vocabulary, std::vector<double> scores) {
  const Setting unknown = setting["unk_id"];
  if (!unknown.present()) unknown.refuse();
  if (unknown.count() >= scores.size()) unknown.fail("is outside the vocabulary");
  return {Unigram(vocabulary, std::move(scores), unknown.id(), setting["byte_fallback"].flag_or(false)),
          unknown.id()};
}

}  // namespace tenon::host::text
