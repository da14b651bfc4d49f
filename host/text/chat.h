// Conversations as a checkpoint's chat template writes them. Faults throw tenon::host::Error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "host/text/tokenizer.h"

namespace tenon::host {

/// What chat_template.py may read of a checkpoint's folder.
inline constexpr const char* kChatFiles[] = {"tokenizer_config.json", "chat_template.jinja",
                                             "special_tokens_map.json"};

enum class Role : std::uint8_t { system, user, assistant };

struct Message {
  Role role = Role::user;
  std::string content;
};

/// The strings around each role, as `python3 host/text/chat_template.py FOLDER FILE` found them.
///
/// A conversation is an optional system message, then the user and the assistant in turn, the user first and
/// last. The result ends where the assistant is to answer.
class ChatFormat {
 public:
  /// A date that the template asks for is today's, and then stays, so that each turn's ids extend the last.
  explicit ChatFormat(const std::filesystem::path& file);

  /// A special token that is typed in a message stays text.
  [[nodiscard]] std::vector<std::int32_t> encode(const Tokenizer& tokenizer,
                                                 std::span<const Message> messages) const;
  /// The same as text, for display.
  [[nodiscard]] std::string render(std::span<const Message> messages) const;

 private:
  /// The place of one message.
  struct Slot {
    std::string before;
    /// The characters that the template strips from each end of the message.
    std::string strip_start;
    std::string strip_end;
  };

  [[nodiscard]] const Slot& slot_of(std::span<const Message> messages, std::size_t index) const;
  [[nodiscard]] std::vector<Segment> segments(std::span<const Message> messages) const;

  Slot first_user_;
  Slot system_;
  Slot user_after_system_;
  Slot assistant_;
  Slot later_user_;
  std::string generation_prompt_;
  std::string system_refusal_;  // Why the template takes no system message; empty if it does.
  std::string reasoning_end_;   // Earlier answers lose all up to this mark, and then `reasoning_strip_`.
  std::string reasoning_strip_;
};

}  // namespace tenon::host
