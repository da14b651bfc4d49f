#include "host/pipeline/conversation.h"

#include <algorithm>
#include <utility>

namespace tenon::host {

Conversation::Conversation(TextPipeline& pipeline, ChatFormat format,
                           const std::optional<std::string>& system)
    : pipeline_(pipeline), format_(std::move(format)) {
  if (system) opening_.push_back({Role::system, *system});
  pipeline_.check(prompt_for("?"));  // A system message that cannot work fails here, not at every turn.
}

Prompt Conversation::prompt_for(std::string message) const { return prompt_for(std::move(message), 0); }

Prompt Conversation::prompt_for(std::string message, std::size_t first_turn) const {
  std::vector<Message> messages = opening_;
  messages.insert(messages.end(), turns_.begin() + static_cast<std::ptrdiff_t>(2 * first_turn), turns_.end());
  messages.push_back({Role::user, std::move(message)});
  return {format_.encode(pipeline_.tokenizer(), messages)};
}

Answer Conversation::reply(const std::string& message, const Listener& listener) {
  const int context = pipeline_.model().prompt_limit();
  Prompt prompt = prompt_for(message);
  std::size_t first_turn = 0;
  // What stays after a forgotten turn is fed again, so it forgets enough for several turns to come.
  const int answer_room = std::min(pipeline_.settings.new_tokens_after(prompt.ids.size()), context / 4);
  if (context != 0 && std::ssize(prompt.ids) + answer_room > context) {
    while (std::ssize(prompt.ids) > context / 2 && 2 * first_turn < turns_.size()) {
      prompt = prompt_for(message, ++first_turn);
    }
  }

  Answer answer = pipeline_.generate(prompt, listener);
  turns_.erase(turns_.begin(), turns_.begin() + static_cast<std::ptrdiff_t>(2 * first_turn));
  forgotten_turns_ += static_cast<int>(first_turn);
  turns_.insert(turns_.end(), {{Role::user, message}, {Role::assistant, answer.text}});
  return answer;
}

}  // namespace tenon::host
