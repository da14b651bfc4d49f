#include "tests/language/compiler.h"

#include <catch2/catch_test_macros.hpp>
#include <fstream>
#include <set>
#include <sstream>

#include "codegen/files.h"

namespace tenon::test {

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Compiler::Compiler(std::string program, const fs::path& header) : program_(std::move(program)) {
  if (!fs::exists(program_)) SKIP("this compiler is not installed: " << program_);
  const Outcome outcome = run({"-x", "c++-header", source_path(header), "-o", folder_ / "first.h.gch"});
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
}

Outcome Compiler::check(const std::string& source) const {
  std::ofstream(folder_ / "model.cpp") << source;
  return run({"-fsyntax-only", "-include", "first.h", "model.cpp"});
}

Outcome Compiler::run(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command{"env",
                                   "-C",
                                   folder_.path(),
                                   program_,
                                   "-std=c++20",
                                   "-I",
                                   TENON_SOURCE_DIR,
                                   "-idirafter",
                                   TENON_HANA_INCLUDE_DIR,
                                   "-idirafter",
                                   TENON_HIGHWAY_INCLUDE_DIR};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_program(command, {"LC_ALL=C"});
}

MistakeCase::MistakeCase(const fs::path& file) : name(file.stem()) {
  for (const std::string& line : lines_of(codegen::read_file(file))) {
    const char mark = line.at(0);
    if (mark == '?') {
      words.push_back(line.substr(2));
      continue;
    }
    if (mark != '+') mistaken += line.substr(1) + '\n';
    if (mark != '-') corrected += line.substr(1) + '\n';
    if (mark == '-' || mark == '!') error_line = lines_of(mistaken).size();
  }
}

std::vector<MistakeCase> all_mistakes() {
  const std::set<fs::path> files(fs::directory_iterator(source_path("tests/language/mistakes")), {});
  return {files.begin(), files.end()};
}

}  // namespace tenon::test
