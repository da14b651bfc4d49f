#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::codegen {

/// Lines of source. Scopes own the indentation.
class Writer {
 public:
  /// Ends its block when it goes out of scope.
  class Scope {
   public:
    Scope(Writer& writer, std::string ending) : writer_(writer), ending_(std::move(ending)) {
      ++writer_.depth_;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { writer_.close(ending_); }

   private:
    Writer& writer_;
    std::string ending_;
  };

  /// A line that is too long is broken after a comma or an operator.
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }

  /// Writes `opening` and indents until the scope ends with `ending`.
  [[nodiscard]] Scope block(std::string_view opening, std::string ending = "}") {
    add(opening);
    return {*this, std::move(ending)};
  }

  /// An empty line, unless one is there already or a block has just begun.
  void gap();
  void append(const Writer& other);
  [[nodiscard]] std::string text() const;

 private:
  void add(std::string_view text);
  void close(const std::string& ending);

  std::vector<std::string> lines_;
  int depth_ = 0;
};

/// Any text as a C string literal.
std::string string_literal(std::string_view text);

/// Any text as part of an identifier.
std::string identifier_from(std::string_view text);

}  // namespace tenon::codegen
