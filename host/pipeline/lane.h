#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "host/mapping.h"
#include "host/pipeline/answer.h"
#include "host/text/tokenizer.h"

namespace tenon::host {

/// Owns all that a `tenon_sequence` points to, and turns its tokens into an answer. One lane serves prompt
/// after prompt, each of which reuses what it shares with the last.
class Lane {
 public:
  /// Both must outlive it. Without a tokenizer, answers have no text.
  Lane(tenon_sequence& sequence, const std::optional<Tokenizer>& tokenizer)
      : sequence_(sequence), tokenizer_(tokenizer) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  /// A `prompt` that is a source has been encoded. `settings` must stay as they are until the sequence stops.
  void start(const tenon_engine& engine, const Prompt& prompt, const GenerationSettings& settings,
             const std::optional<tenon_drafter>& drafter);
  /// Takes in what the last step added. Throws if that step found no token.
  void collect(const Listener& listener);
  /// Ends the sequence, if it still runs.
  Answer finish(const Listener& listener);

  /// Takes the state to hold `fed` and nothing else.
  void adopt(std::span<const std::int32_t> fed);

 private:
  void reserve(std::int64_t tokens);
  void set_rules(std::int32_t prompt_length);
  void set_stop_strings();
  const std::string& spelling(std::int32_t id) const;
  /// Passes on the text up to `end`.
  void release(std::size_t end, const Listener& listener);
  [[nodiscard]] std::size_t start_of_possible_stop() const;

  tenon_sequence& sequence_;
  const std::optional<Tokenizer>& tokenizer_;
  const GenerationSettings* settings_ = nullptr;
  std::int32_t vocabulary_ = 0;

  // Mapped, since a limit of millions of tokens should cost only what is used.
  std::unique_ptr<Mapping> tokens_;
  std::unique_ptr<Mapping> log_probabilities_;
  std::vector<tenon_ids> bad_words_;
  std::vector<tenon_forced> forced_;
  std::vector<tenon_bytes> stop_strings_;
  mutable std::unordered_map<std::int32_t, std::string> spellings_;
  tenon_drafter drafter_{};

  Answer answer_;
  std::optional<TextStream> stream_;
  std::size_t released_ = 0;
};

}  // namespace tenon::host
