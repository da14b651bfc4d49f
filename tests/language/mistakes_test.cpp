#include <fmt/format.h>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <regex>

#include "tests/language/compiler.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

constexpr std::size_t kMostLines = 24;

/// Takes away what the compilers differ in when they print a type.
std::string plain(const std::string& text) {
  static const std::regex kNoise("tenon::| ");
  return std::regex_replace(text, kNoise, "");
}

/// The errors, without quoted source. For a member function, clang gives the types in a note of the error.
std::vector<std::string> errors_in(const std::string& output) {
  std::vector<std::string> errors;
  for (const std::string& line : lines_of(output)) {
    if (line.contains(" error: ")) errors.push_back(line);
    if (line.contains("note: from 'diagnose_if'")) errors.back() += line;
  }
  return errors;
}

TEMPLATE_TEST_CASE("a mistake gives one short error at its own line, with the operation, shapes and rule", "",
                   Gcc, Clang) {
  const Compiler compiler(TestType::kProgram);
  const std::vector<MistakeCase> mistakes = all_mistakes();
  REQUIRE(mistakes.size() >= 35);
  for (const MistakeCase& mistake : mistakes) {
    const Outcome outcome = compiler.check(mistake.mistaken);
    INFO(mistake.name << '\n' << outcome.err);
    const std::vector<std::string> errors = errors_in(outcome.err);
    CHECK(outcome.exit_code == 1);
    REQUIRE(!errors.empty());
    CHECK_THAT(errors.front(), StartsWith(fmt::format("model.cpp:{}:", mistake.error_line)));
    CHECK(mistake.words.size() >= 2);
    for (const std::string& words : mistake.words) {
      CHECK_THAT(plain(errors.front()), ContainsSubstring(plain(words)));
    }
    CHECK(errors.size() == 1);
    CHECK(lines_of(outcome.err).size() <= kMostLines);
  }
}

TEMPLATE_TEST_CASE("the corrected twin of every mistake compiles", "", Gcc, Clang) {
  std::string source = "#include \"generated/toy.h\"\n";
  for (const MistakeCase& mistake : all_mistakes()) {
    source += fmt::format("namespace {0} {{\n#line 1 \"{0}\"\n{1}}}\n", mistake.name, mistake.corrected);
  }
  const Outcome outcome = Compiler(TestType::kProgram).check(source);
  INFO(outcome.err);
  CHECK(outcome.exit_code == 0);
}

TEMPLATE_TEST_CASE("a budget that is exceeded does not compile", "", Gcc, Clang) {
  const Outcome outcome = Compiler(TestType::kProgram).check(R"(
constexpr auto net(Scope p) { return linear(input<T, D>(p, "x"), Linear<D, F>(p / "up")); }
static_assert(param_count(decoder_of<net>()) < 64 * 256);)");
  CHECK_THAT(outcome.err, ContainsSubstring("static assertion failed"));
}

TEMPLATE_TEST_CASE("a layer that is not constexpr is named briefly, with the line that calls it", "", Gcc,
                   Clang) {
  const Outcome outcome = Compiler(TestType::kProgram).check(R"(X twice(X x) { return x + x; }
constexpr auto net(Scope p) { return twice(input<T, D>(p, "x")); }
constexpr auto graph = decoder_of<net>();
static_assert(param_count(graph) == 1);)");
  INFO(outcome.err);
  CHECK(outcome.exit_code == 1);
  CHECK(std::regex_search(outcome.err, std::regex("model.cpp:2:.*non-'?constexpr'? function.*twice")));
  CHECK_THAT(outcome.err, !ContainsSubstring("static assertion"));
  CHECK(lines_of(outcome.err).size() <= kMostLines);
}

}  // namespace
}  // namespace tenon::test
