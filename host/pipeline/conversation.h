#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/pipeline/text_pipeline.h"
#include "host/text/chat.h"

namespace tenon::host {

/// A chat in which each turn feeds only what is new. Near the context's end it forgets its oldest turns.
class Conversation {
 public:
  /// The pipeline must outlive it.
  Conversation(TextPipeline& pipeline, ChatFormat format, const std::optional<std::string>& system = {});

  /// The ids that `message` would be asked with after all the turns so far.
  [[nodiscard]] Prompt prompt_for(std::string message) const;

  /// A message that is refused changes nothing. An answer that was cut short counts as far as it came.
  Answer reply(const std::string& message, const Listener& listener = {});

  [[nodiscard]] int forgotten_turns() const { return forgotten_turns_; }

 private:
  [[nodiscard]] Prompt prompt_for(std::string message, std::size_t first_turn) const;

  TextPipeline& pipeline_;
  ChatFormat format_;
  std::vector<Message> opening_;
  std::vector<Message> turns_;  // Two messages for each.
  int forgotten_turns_ = 0;
};

}  // namespace tenon::host
