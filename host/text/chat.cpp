#include "host/text/chat.h"

#include <array>
#include <ctime>

#include "host/error.h"
#include "host/text/document.h"
#include "host/text/utf8.h"

namespace tenon::host {
namespace {

constexpr std::size_t kFormatVersion = 1;

std::string format_date(const text::Setting& format, const std::tm& now) {
  std::array<char, 256> date{};
  const std::size_t size = std::strftime(date.data(), date.size(), format.text().c_str(), &now);
  if (size == 0 && !format.text().empty()) format.fail("gives a date that is empty or too long");
  return {date.data(), size};
}

/// Joins a list of strings in which every second one is a format for the date.
std::string read_text(const text::Setting& setting, const std::tm& now) {
  std::string result;
  bool is_date = false;
  for (const text::Setting& part : setting.items()) {
    result += is_date ? format_date(part, now) : part.text();
    is_date = !is_date;
  }
  return result;
}

std::string_view strip(std::string_view content, std::string_view from_start, std::string_view from_end) {
  while (!content.empty() && from_start.contains(text::character_at(content, 0))) {
    content.remove_prefix(text::character_at(content, 0).size());
  }
  while (!content.empty() && from_end.contains(text::character_before(content, content.size()))) {
    content.remove_suffix(text::character_before(content, content.size()).size());
  }
  return content;
}

void require_turns(std::span<const Message> messages) {
  if (!messages.empty() && messages.front().role == Role::system) messages = messages.subspan(1);
  bool in_turn = messages.size() % 2 == 1;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    in_turn &= messages[i].role == (i % 2 == 0 ? Role::user : Role::assistant);
  }
  if (in_turn) return;
  throw Error(
      "after an optional system message, the user and the assistant must take turns, the user first and "
      "last");
}

}  // namespace

ChatFormat::ChatFormat(const std::filesystem::path& file) {
  const text::Document document(file);
  const text::Setting root = document.root();
  if (root["version"].count() != kFormatVersion) root["version"].fail("is not one that this Tenon reads");

  const std::time_t seconds = std::time(nullptr);
  std::tm now{};
  localtime_r(&seconds, &now);
  const auto read_slot = [&](std::string_view name) {
    const text::Setting slot = root["slots"][name];
    return Slot{read_text(slot["before"], now), slot["strip_start"].text(), slot["strip_end"].text()};
  };
  first_user_ = read_slot("first_user");
  assistant_ = read_slot("assistant");
  later_user_ = read_slot("later_user");
  if (const std::string reason = root["system_refusal"].text_or(""); reason.empty()) {
    system_ = read_slot("system");
    user_after_system_ = read_slot("user_after_system");
  } else {
    system_refusal_ =
        "this model's chat template cannot be given a system message: " + text::in_quotes(reason) +
        "\n  put the instruction in the first message instead";
  }
  generation_prompt_ = read_text(root["generation_prompt"], now);
  reasoning_end_ = root["reasoning_end"].text_or("");
  reasoning_strip_ = root["reasoning_strip"].text_or("");
}

std::vector<std::int32_t> ChatFormat::encode(const Tokenizer& tokenizer,
                                             std::span<const Message> messages) const {
  return tokenizer.encode(segments(messages), {.add_special = false});
}

std::string ChatFormat::render(std::span<const Message> messages) const {
  std::string whole;
  for (const Segment& segment : segments(messages)) whole += segment.text;
  return whole;
}

const ChatFormat::Slot& ChatFormat::slot_of(std::span<const Message> messages, std::size_t index) const {
  if (messages[index].role == Role::assistant) return assistant_;
  if (messages[index].role == Role::system) {
    if (!system_refusal_.empty()) throw Error(system_refusal_);
    return system_;
  }
  if (index == 0) return first_user_;
  return index == 1 ? user_after_system_ : later_user_;
}

std::vector<Segment> ChatFormat::segments(std::span<const Message> messages) const {
  require_turns(messages);
  std::vector<Segment> result;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    std::string_view content = messages[i].content;
    text::require_utf8(content);
    if (messages[i].role == Role::assistant && !reasoning_end_.empty()) {
      if (const std::size_t mark = content.rfind(reasoning_end_); mark != std::string_view::npos) {
        content = strip(content.substr(mark + reasoning_end_.size()), reasoning_strip_, "");
      }
    }
    const Slot& slot = slot_of(messages, i);
    result.push_back({slot.before});
    result.push_back({strip(content, slot.strip_start, slot.strip_end), true});
  }
  result.push_back({generation_prompt_});
  return result;
}

}  // namespace tenon::host
