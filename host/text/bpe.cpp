#include <algorithm>
#include <bitset>
#include <queue>

#include "host/error.h"
#include "host/text/components.h"

namespace tenon::host::text {
namespace {

struct Merge {
  std::int32_t rank;
  Id result;
};

/// Applies merges to a run of symbols, lowest rank first and then leftmost. It keeps its memory between runs.
class Merger {
 public:
  explicit Merger(const PairMap<Merge>& merges) : merges_(merges) {}

  void merge(std::span<const Id> run, Ids& ids) {
    symbols_.clear();
    for (std::size_t i = 0; i < run.size(); ++i) symbols_.push_back({run[i], i - 1, i + 1});
    for (std::size_t i = 0; i < run.size(); ++i) offer(i);
    while (!queue_.empty()) {
      const Candidate best = queue_.top();
      queue_.pop();
      const Merge* current = merge_at(best.position);
      if (current != nullptr && current->result == best.merge.result) join(best.position, best.merge.result);
    }
    for (std::size_t i = 0; i < run.size(); i = symbols_[i].next) ids.push_back(symbols_[i].id);
  }

 private:
  static constexpr std::size_t kNowhere = -1;

  struct Symbol {
    Id id;
    std::size_t previous;
    std::size_t next;
  };

  struct Candidate {
    Merge merge;
    std::size_t position;

    bool operator>(const Candidate& other) const {
      return std::pair(merge.rank, position) > std::pair(other.merge.rank, other.position);
    }
  };

  [[nodiscard]] const Merge* merge_at(std::size_t position) const {
    if (position == kNowhere || symbols_[position].next >= symbols_.size()) return nullptr;
    return merges_.find(symbols_[position].id, symbols_[symbols_[position].next].id);
  }

  void offer(std::size_t position) {
    if (const Merge* found = merge_at(position)) queue_.push({*found, position});
  }

  void join(std::size_t position, Id result) {
    Symbol& left = symbols_[position];
    left.id = result;
    left.next = std::exchange(symbols_[left.next].next, kNowhere);
    if (left.next < symbols_.size()) symbols_[left.next].previous = position;
    offer(left.previous);
    offer(position);
  }

  const PairMap<Merge>& merges_;
  std::vector<Symbol> symbols_;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue_;
};

class Bpe {
 public:
  Bpe(const Setting& setting, const Vocabulary& vocabulary, const Table& merges, std::optional<Id> unknown)
      : vocabulary_(vocabulary),
        unknown_(unknown),
        fuses_unknown_(setting["fuse_unk"].flag_or(false)),
        byte_fallback_(setting["byte_fallback"].flag_or(false)),
        prefers_whole_words_(setting["ignore_merges"].flag_or(false)) {
    read_merges(setting["merges"], merges);
    // Such a file is sound for as long as no text needs the token, as with an alphabet of all bytes.
    if (const Setting token = setting["unk_token"]; token.present() && !unknown) {
      unknown_refusal_ =
          token.place() + " is " + token.shown() + ", which this text needs and the vocabulary lacks";
    }
  }

  void operator()(std::string_view word, Ids& ids) const {
    if (const auto whole = prefers_whole_words_ ? vocabulary_.find(word) : std::nullopt)
      return ids.push_back(*whole);

    // Without a pre-tokenizer a word is the whole text. Cutting it where no merge reaches across keeps the
    // queue short.
    const Ids symbols = characters(word);
    Merger merger(merges_);
    for (auto run = symbols.begin(); run != symbols.end();) {
      auto end = run + 1;
      while (end != symbols.end() && may_join(end[-1], end[0])) ++end;
      merger.merge({run, end}, ids);
      run = end;
    }
  }

 private:
  static std::size_t seam(std::string_view left, std::string_view right) {
    return static_cast<unsigned char>(left.back()) << 8 | static_cast<unsigned char>(right.front());
  }

  [[nodiscard]] bool may_join(Id left, Id right) const {
    const std::string_view left_token = vocabulary_.token(left).value_or("");
    const std::string_view right_token = vocabulary_.token(right).value_or("");
    return left_token.empty() || right_token.empty() || seams_[seam(left_token, right_token)];
  }

  /// A merge is a row of two tokens, or one string with a space between them.
  void read_merges(const Setting& origin, const Table& table) {
    if (!table.is_list || !table.numbers.empty()) origin.fail("must be a list of pairs of tokens");
    const bool has_rows = table.rows > 0;
    std::string joined;
    for (std::size_t i = 0; i < table.strings.size(); i += has_rows ? 2 : 1) {
      const std::string_view entry = table.strings[i];
      if (!has_rows && entry.starts_with("#version")) continue;  // The first line of a merges.txt.
      const std::size_t cut = has_rows ? entry.size() : std::min(entry.find(' '), entry.size());
      const std::string_view left = entry.substr(0, cut);
      const std::string_view right =
          has_rows ? table.strings[i + 1] : entry.substr(std::min(cut + 1, entry.size()));
      if (left.empty() || right.empty()) origin.fail("has " + in_quotes(entry) + ", which is not a pair");
      joined.assign(left).append(right);
      merges_.set(require_token(vocabulary_, left, origin), require_token(vocabulary_, right, origin),
                  {static_cast<std::int32_t>(i), require_token(vocabulary_, joined, origin)});
      seams_.set(seam(left, right));
    }
  }

  /// As in `tokenizers`, an unknown character is dropped if there is no token for it, and may land after
  /// bytes.
  [[nodiscard]] Ids characters(std::string_view word) const {
    Ids symbols;
    symbols.reserve(word.size());
    bool has_unknown = false;
    const auto flush = [&] {
      if (has_unknown && unknown_) symbols.push_back(*unknown_);
      has_unknown = false;
    };
    for_each_character(word, [&](std::string_view character) {
      if (const std::optional<Id> id = vocabulary_.find(character)) {
        flush();
        symbols.push_back(*id);
      } else if (!byte_fallback_ || !append_byte_tokens(vocabulary_, character, symbols)) {
        if (!unknown_refusal_.empty()) throw Error(unknown_refusal_);
        if (!fuses_unknown_) flush();
        has_unknown = true;
      }
    });
    flush();
    return symbols;
  }

  const Vocabulary& vocabulary_;
  std::optional<Id> unknown_;
  std::string unknown_refusal_;
  bool fuses_unknown_;
  bool byte_fallback_;
  bool prefers_whole_words_;
  PairMap<Merge> merges_;
  std::bitset<1 << 16> seams_;  // By the last byte of a merge's left token and the first of its right one.
};

}  // namespace

Model read_bpe(const Setting& setting, const Vocabulary& vocabulary, const Table& merges) {
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!setting[key].text_or("").empty()) setting[key].refuse();
  }
  if (const Setting dropout = setting["dropout"]; dropout.present() && dropout.number() != 0)
    dropout.refuse();

  const Setting token = setting["unk_token"];
  const std::optional<Id> unknown = token.present() ? vocabulary.find(token.text()) : std::nullopt;
  return {Bpe(setting, vocabulary, merges, unknown), unknown};
}

}  // namespace tenon::host::text
