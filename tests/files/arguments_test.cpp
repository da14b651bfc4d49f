// Values on the command line mean what they say.
#include <catch2/generators/catch_generators.hpp>

#include "tests/pipeline/common.h"

namespace tenon::test {
namespace {

TEST_CASE("a number with a comma, an empty one and NaN are refused") {
  const Words arguments = GENERATE(
      Words{"run", "toy", "--ids", "0", "--temperature", "0,8"},
      Words{"run", "toy", "--ids", "0", "--seed", ""}, Words{"run", "toy", "--ids", "0", "--top-p", "nan"},
      Words{"verify", "toy", "--tolerance", "0,001"}, Words{"verify", "toy", "--tolerance", "nan"},
      Words{"gen", "toy", "-o", "unused", "--ram", "1,5K"}, Words{"explain", "toy", "--slide=1,0"},
      Words{"explain", "toy", "--random-weights", "1,0"});
  CAPTURE(arguments);
  check_refused(arguments, "is not a number");
}

TEST_CASE("a mistake on the command line is named") {
  check_refused({"rnu", "toy"}, "rnu");
  check_refused({"run", "toy", "--promt", "a"}, "--promt");
  check_refused({"run", "toy", "--ids", "0", "--top-k", "0.9"}, "not a whole number");
  check_refused({"run", "toy", "--ids", "0", "--context", "4k"}, "not a whole number");
  check_refused({"run", "toy", "--ids", "0", "--min-tokens", "7", "--max-tokens", "6"}, "is more than");
}

TEST_CASE("a leading zero does not make a number octal") {
  const auto seed = [](const std::string& word) {
    return result_of({"run", "toy", "--ids", "0", "--temperature", "00.5", "--seed", word})["seed"];
  };
  CHECK(seed("010") == 10);
  CHECK(seed("0") == 0);
  CHECK(seed("0x10") == 16);
}

TEST_CASE("text in brackets stays text") {
  const Words run = on_speller("run") + Words{"--prompt", "a", "--max-tokens", "12", "--ban", "2"};
  const std::string text = result_of(run)["text"];
  REQUIRE(!text.empty());
  CHECK(result_of(run + Words{"--stop", "[" + text + "]", "--stop", "[]"})["text"] == text);
  CHECK(result_of(run + Words{"--stop", text, "--stop", "[]"})["stop"] == "string");
  check_refused({"run", "toy", "--ids", "[[11]]"}, R"("[[11]]" is not a token id)");
}

}  // namespace
}  // namespace tenon::test
