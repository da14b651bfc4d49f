#include "codegen/emit/writer.h"

#include <algorithm>

namespace tenon::codegen {
namespace {

constexpr std::size_t kColumns = 120;

bool is_plain(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

/// The last place within the limit that follows one of the least nested commas or signs; npos if there is
/// none.
std::size_t break_place(std::string_view line) {
  std::size_t best = std::string_view::npos;
  int depth = 0;
  int best_depth = 0;
  bool quoted = false;
  for (std::size_t place = 0; place + 1 < kColumns; ++place) {
    const char letter = line[place];
    quoted = quoted != (letter == '"');
    if (quoted) continue;
    if (line.substr(place).starts_with("//") || line.substr(place).starts_with("/*") || letter == '#') break;
    depth += std::string_view("([{").contains(letter) ? 1 : 0;
    depth -= std::string_view(")]}").contains(letter) ? 1 : 0;
    // Operators stand between spaces, and a template's brackets do not.
    if (place > 0 && is_plain(line[place - 1])) depth += letter == '<' ? 1 : letter == '>' ? -1 : 0;
    const bool breaks = line[place + 1] == ' ' && std::string_view(",+-").contains(letter);
    if (breaks && place > kColumns / 3 && (best == std::string_view::npos || depth <= best_depth)) {
      best = place + 1;
      best_depth = depth;
    }
  }
  return best;
}

}  // namespace

void Writer::add(std::string_view text) {
  lines_.push_back(text.empty() ? "" : std::string(2 * static_cast<std::size_t>(depth_), ' ').append(text));
}

// A lambda of one short statement goes on one line.
void Writer::close(const std::string& ending) {
  --depth_;
  const std::string& opening = lines_[lines_.size() - std::min<std::size_t>(lines_.size(), 2)];
  const std::size_t indent = 2 * static_cast<std::size_t>(depth_);
  if (opening.contains("](") && opening.find_first_not_of(' ') == indent && &opening != &lines_.back() &&
      lines_.back().size() > indent + 2) {
    std::string joined = fmt::format("{} {} {}", opening, lines_.back().substr(indent + 2), ending);
    if (joined.size() + 4 <= kColumns) {
      lines_.pop_back();
      lines_.back() = std::move(joined);
      return;
    }
  }
  add(ending);
}

void Writer::gap() {
  if (!lines_.empty() && !lines_.back().empty() && !lines_.back().ends_with('{') &&
      !lines_.back().ends_with('\n'))
    lines_.emplace_back();
}

void Writer::append(const Writer& other) {
  for (const std::string& line : other.lines_) add(line);
}

std::string Writer::text() const {
  std::string text;
  for (std::string line : lines_) {
    const std::string continuation(line.empty() ? 0 : line.find_first_not_of(' ') + 3, ' ');
    while (line.size() > kColumns) {
      const std::size_t place = break_place(line);
      if (place == std::string::npos || place <= continuation.size() + 1) break;
      text.append(line, 0, place) += '\n';
      line.replace(0, place, continuation);
    }
    text.append(line) += '\n';
  }
  return text;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const bool safe = is_plain(letter) || std::string_view(" _.-").contains(letter);
    literal += safe ? std::string(1, letter) : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

std::string identifier_from(std::string_view text) {
  std::string name;
  for (const char letter : text) {
    if (is_plain(letter)) name += letter;
    if (!is_plain(letter) && !name.empty() && name.back() != '_') name += '_';
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() || name[0] <= '9' ? "n" + name : name;
}

}  // namespace tenon::codegen
