// The two compilers whose messages the language is held to, and the mistakes that they are given.
#pragma once

#include <string>
#include <vector>

#include "tests/support/support.h"

namespace tenon::test {

struct Gcc {
  static constexpr const char* kName = "g++ 16";
  static constexpr const char* kProgram = TENON_GXX;
};

struct Clang {
  static constexpr const char* kName = "clang 22";
  static constexpr const char* kProgram = TENON_CLANGXX;
};

std::vector<std::string> lines_of(const std::string& text);

/// Checks sources under the name model.cpp, with default diagnostics.
class Compiler {
 public:
  /// Precompiles `header`, which every source then starts with. Skips the test if the program is missing.
  explicit Compiler(std::string program, const fs::path& header = "tests/language/prelude.h");

  [[nodiscard]] Outcome check(const std::string& source) const;

 private:
  [[nodiscard]] Outcome run(const std::vector<std::string>& arguments) const;

  std::string program_;
  ScratchFolder folder_;
};

/// A file of mistakes/. The first character of each line says what it is:
///   `?` words that the error must hold    `-` the mistaken line, where the error must be
///   ` ` code of both versions             `+` the corrected line
///   `!` code of both versions, where the error must be because only the whole graph shows the mistake
struct MistakeCase {
  explicit MistakeCase(const fs::path& file);

  std::string name;
  std::string mistaken;
  std::string corrected;
  std::vector<std::string> words;
  std::size_t error_line = 0;
};

std::vector<MistakeCase> all_mistakes();

}  // namespace tenon::test
