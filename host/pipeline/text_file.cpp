#include "host/pipeline/text_file.h"

#include <cerrno>
#include <locale>
#include <system_error>
#include <utility>

#include "host/error.h"
#include "host/text/utf8.h"

namespace tenon::host {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::size_t kMaxHeldUnits = 100'000'000;
constexpr const char* kRemedy = "\n  save the file as UTF-8";

int leave_open(std::FILE* /*file*/) { return 0; }

/// Returns how many of the units are whole characters.
std::size_t to_utf8(const std::u16string& units, std::string& text) {
  const auto& converter =
      std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::u8string bytes(3 * units.size(), 0);
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  converter.out(state, units.data(), units.data() + units.size(), read, bytes.data(),
                bytes.data() + bytes.size(), written);
  text.assign(bytes.data(), written);
  return read - units.data();
}

}  // namespace

TextFile::TextFile(const std::filesystem::path& file)
    : name_(file == "-" ? "the standard input" : file.string()),
      file_(file == "-" ? stdin : std::fopen(file.c_str(), "rbe"), file == "-" ? leave_open : std::fclose) {
  if (!file_) throw Error("cannot open " + name_ + ": " + std::generic_category().message(errno));
}

int TextFile::next_byte() {
  if (std::ferror(file_.get()) != 0) return EOF;
  const int byte = std::getc(file_.get());
  if (byte == EOF && std::ferror(file_.get()) != 0 && errno != EINTR) {
    throw Error("cannot read " + name_ + ": " + std::generic_category().message(errno));
  }
  return byte;
}

int TextFile::next_unit() {
  if (held_unit_) return std::exchange(held_unit_, std::nullopt).value_or(EOF);
  const int first = next_byte();
  if (encoding_ == Encoding::utf8 || first == EOF) return first;
  const int second = next_byte();
  if (second == EOF) throw Error(name_ + " is UTF-16 that ends in the middle of a character" + kRemedy);
  return encoding_ == Encoding::utf16_big ? (first << 8) | second : (second << 8) | first;
}

void TextFile::find_encoding() {
  encoding_ = Encoding::utf8;
  const int first = next_byte();
  if (first != 0xFE && first != 0xFF) {
    held_unit_ = first;
    return;
  }
  if (first + next_byte() != 0xFE + 0xFF) fail(0);
  encoding_ = first == 0xFE ? Encoding::utf16_big : Encoding::utf16_little;
  offset_ = 2;
}

std::string TextFile::line_with_end() {
  if (encoding_ == Encoding::unknown) find_encoding();
  std::u16string units;
  while (!units.ends_with('\n')) {
    const int unit = next_unit();
    if (unit == EOF || (units.ends_with('\r') && unit != '\n')) {
      held_unit_ = unit;
      break;
    }
    require_short(units.size() + 1);
    units += static_cast<char16_t>(unit);
  }

  const bool narrow = encoding_ == Encoding::utf8;
  std::string text(units.begin(), narrow ? units.end() : units.begin());
  const std::size_t valid = narrow ? text::valid_prefix(text) : to_utf8(units, text);
  const bool is_first = offset_ == 0;
  offset_ += static_cast<std::int64_t>(narrow ? valid : 2 * valid);
  if (valid < units.size()) fail(offset_);
  if (is_first && text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  if (!text.empty()) ++lines_;
  return text;
}

void TextFile::require_short(std::size_t units) const {
  if (units <= kMaxHeldUnits) return;
  throw Error(name_ + " has a text of more than " + std::to_string(kMaxHeldUnits) + " bytes\n  split it");
}

void TextFile::fail(std::int64_t offset) const {
  throw Error(name_ + " is not valid " + (encoding_ == Encoding::utf8 ? "UTF-8" : "UTF-16") +
              " at byte offset " + std::to_string(offset) + ", in line " + std::to_string(lines_ + 1) +
              kRemedy);
}

std::string TextFile::plain_line() {
  std::string text = line_with_end();
  if (text.ends_with("\r\n")) text.pop_back();
  if (text.ends_with('\r')) text.back() = '\n';
  if (text.contains('\0')) {
    throw Error(name_ + " has a zero byte in line " + std::to_string(lines_) +
                ", so it is not text, or is UTF-16 without a byte-order mark" + kRemedy);
  }
  return text;
}

std::optional<std::string> TextFile::line() {
  std::string text = plain_line();
  if (text.empty()) return std::nullopt;
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string TextFile::rest(std::string (TextFile::*next_line)()) {
  std::string text;
  for (std::string next; !(next = (this->*next_line)()).empty();) {
    text += next;
    require_short(text.size());
  }
  return text;
}

std::string TextFile::joined_lines() {
  std::string text = plain_text();
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace tenon::host
