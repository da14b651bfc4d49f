// Text from a file or a pipe, as UTF-8. Faults throw tenon::host::Error.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace tenon::host {

/// Reads UTF-8, or UTF-16 after its byte-order mark. The mark is not part of the text. "-" is the standard
/// input, where a signal that ends a wait ends the text.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& file);

  /// The next line, without the LF, CRLF or CR that ends it.
  std::optional<std::string> line();
  /// The remaining characters, with LF for each line's end.
  std::string plain_text() { return rest(&TextFile::plain_line); }
  /// The same, without the last line's end.
  std::string joined_lines();
  /// The remaining characters as they are.
  std::string verbatim() { return rest(&TextFile::line_with_end); }

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Lines read so far.
  [[nodiscard]] std::int64_t lines() const { return lines_; }

 private:
  enum class Encoding : std::uint8_t { unknown, utf8, utf16_little, utf16_big };

  int next_byte();
  int next_unit();
  void find_encoding();
  /// Empty only at the end.
  std::string line_with_end();
  /// The same with LF for its end, and refused if it is no text.
  std::string plain_line();
  std::string rest(std::string (TextFile::*next_line)());
  /// Bounds what is held at once, since a pipe or a wrong file may have no end.
  void require_short(std::size_t units) const;
  [[noreturn]] void fail(std::int64_t offset) const;

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  Encoding encoding_ = Encoding::unknown;
  std::optional<int> held_unit_;
  std::int64_t offset_ = 0;  // Of the next line.
  std::int64_t lines_ = 0;
};

}  // namespace tenon::host
