#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "codegen/files.h"
#include "tests/language/compiler.h"

namespace tenon::test {
namespace {

struct Block {
  std::string caption;  ///< The last line of text before it.
  std::string text;
};

std::vector<Block> fenced_blocks(const fs::path& page, const std::string& language) {
  std::vector<Block> blocks;
  std::string caption;
  bool inside = false;
  for (const std::string& line : lines_of(codegen::read_file(source_path(page)))) {
    if (line.starts_with("```")) {
      inside = line == "```" + language;
      if (inside) blocks.push_back({caption});
    } else if (inside) {
      blocks.back().text += line + '\n';
    } else if (!line.empty()) {
      caption = line;
    }
  }
  return blocks;
}

TEMPLATE_TEST_CASE("the snippets of the language page compile", "", Gcc, Clang) {
  std::string source;
  for (const Block& block : fenced_blocks("docs/language.md", "cpp")) source += block.text;
  REQUIRE(!source.empty());
  const Outcome outcome = Compiler(TestType::kProgram, "dsl/tenon.h").check(source);
  INFO(outcome.err);
  CHECK(outcome.exit_code == 0);
}

TEST_CASE("the README's model compiles, and its mistake gives the message that it shows") {
  const Compiler compiler(Clang::kProgram, "dsl/tenon.h");
  std::string source = fenced_blocks("README.md", "cpp").at(0).text;
  CHECK(compiler.check(source).exit_code == 0);
  std::string message = fenced_blocks("README.md", "text").at(0).text;
  message[message.find('\n')] = ' ';
  CHECK_THAT(compiler.check(source.replace(source.find("w.down"), 6, "w.up")).err,
             Catch::Matchers::ContainsSubstring(message));
}

TEMPLATE_TEST_CASE("the gallery shows what the compiler prints", "", Gcc, Clang) {
  const Compiler compiler(TestType::kProgram);
  int shown = 0;
  for (const Block& block : fenced_blocks("docs/errors.md", "text")) {
    // A caption ends in "[compiler](the case's file):".
    INFO(block.caption);
    const auto link_of = [&](const std::string& name) { return block.caption.find('[' + name + "](../"); };
    REQUIRE((link_of(Gcc::kName) != std::string::npos || link_of(Clang::kName) != std::string::npos));
    if (link_of(TestType::kName) == std::string::npos) continue;
    const std::size_t begin = block.caption.rfind("(../") + 4;
    const MistakeCase mistake(source_path(block.caption.substr(begin, block.caption.rfind(')') - begin)));
    CHECK_THAT(compiler.check(mistake.mistaken).err, Catch::Matchers::ContainsSubstring(block.text));
    ++shown;
  }
  CHECK(shown > 0);
}

}  // namespace
}  // namespace tenon::test
