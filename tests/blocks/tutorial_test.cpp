// Follows docs/tutorial.md. What its Python script saves is in fixtures/tutorial, from make_fixtures.py.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <regex>
#include <sstream>

#include "codegen/files.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Lines = std::vector<std::string>;

/// The tutorial's code blocks in one language.
std::vector<Lines> snippets(const std::string& language) {
  std::istringstream page(codegen::read_file(source_path("docs/tutorial.md")));
  std::vector<Lines> found;
  for (std::string line; std::getline(page, line);) {
    if (line != "```" + language) continue;
    found.emplace_back();
    while (std::getline(page, line) && line != "```") found.back().push_back(line);
  }
  REQUIRE(!found.empty());
  return found;
}

struct Command {
  std::string line;
  std::string shown;  ///< What the tutorial says that it prints, if anything.
};

std::vector<Command> commands() {
  std::vector<Command> found;
  for (const Lines& snippet : snippets("console")) {
    for (const std::string& line : snippet) {
      if (line.starts_with("$ ")) {
        found.push_back({line.substr(2), ""});
      } else {
        found.back().shown += line + '\n';
      }
    }
  }
  return found;
}

/// A reader's folder. Each snippet is in the file that the comment on its first line names.
class Project : public ScratchFolder {
 public:
  Project() {
    for (const char* language : {"cpp", "cmake"}) {
      for (const Lines& snippet : snippets(language)) {
        std::string text;
        for (const std::string& line : snippet) text += line + '\n';
        codegen::write_file(path() / snippet[0].substr(snippet[0].find(' ') + 1), text);
      }
    }
    fs::copy(source_path("tests/blocks/fixtures/tutorial"), path());
    fs::create_directory_symlink(TENON_BUILT_PROJECT, path() / "tenon");
  }

  [[nodiscard]] Outcome run(const Command& command) const {
    return run_program({"sh", "-c", R"(cd "$1" && PATH="$2:$PATH" && )" + command.line, "sh", path(),
                        fs::path(TENON_COMMAND).parent_path()},
                       {"TENON_CACHE=" + (path() / "cache").string(), "CXX=" TENON_TEST_CXX});
  }
};

/// A message without the tutorial's ellipses and without what compilers spell differently.
std::string gist(const std::string& message) {
  return std::regex_replace(message, std::regex(R"(\w+ = | |tenon::|\.\.\.)"), "");
}

TEST_CASE("the tutorial's files build, and its commands print what it shows") {
  const Project project;
  for (const Command& command : commands()) {
    const Outcome outcome = project.run(command);
    INFO(command.line << '\n' << outcome.out << outcome.err);
    REQUIRE(outcome.exit_code == 0);
    if (!command.shown.empty()) CHECK(outcome.out == command.shown);
  }
  CHECK(relative_error(read_tensors(project / "logits.safetensors").at("logits").values,
                       read_tensors(project / "sample.safetensors").at("logits").values) <= kExactTolerance);
}

TEST_CASE("the tutorial's mistake gives the error that it shows") {
  const Project project;
  const Lines edit = snippets("diff").front();
  const std::string right = edit.at(0).substr(1);
  std::string declaration = codegen::read_file(project / "counter.cpp");
  declaration.replace(declaration.find(right), right.size(), edit.at(1).substr(1));
  codegen::write_file(project / "counter.cpp", declaration);

  const Outcome outcome = project.run(commands().front());
  CHECK(outcome.exit_code == 2);
  const Lines message = snippets("text").front();
  for (const std::string& line : message) CHECK_THAT(gist(outcome.err), ContainsSubstring(gist(line)));
}

}  // namespace
}  // namespace tenon::test
