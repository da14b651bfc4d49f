// Values on the command line mean what they say.
#include <catch2/generators/catch_generators.hpp>

#include "tests/pipeline/common.h"
#include "tests/support/scaled_model.h"

namespace tenon::test {
namespace {

TEST_CASE("a number with a comma, an empty one and NaN are refused") {
  const Words arguments = GENERATE(
      Words{"run", "toy", "--ids", "0", "--temperature", "0,8"},
      Words{"run", "toy", "--ids", "0", "--seed", ""}, Words{"run", "toy", "--ids", "0", "--top-p", "nan"},
      Words{"verify", "toy", "--tolerance", "0,001"}, Words{"verify", "toy", "--tolerance", "nan"},
      Words{"gen", "toy", "-o", "unused", "--ram", "1,5K"}, Words{"explain", "toy", "--slide=1,0"},
      Words{"explain", "toy", "--random-weights", "1,0"});
  check_refused(arguments, "is not a number");
}

TEST_CASE("an empty name or path does not pass for a flag that was left out") {
  const Words arguments = GENERATE(
      Words{"run", "toy", "--ids", "0", "--weights", ""}, Words{"run", "toy", "--ids", "0", "--state="},
      Words{"gen", "toy", "-o", ""}, Words{"gen", "toy", "-o", "unused", "--name", ""},
      Words{"explain", "toy", "--html", ""}, Words{"explain", ""});
  check_refused(arguments, "the value is empty");
}

TEST_CASE("a macro that the declaration defines again is refused") {
  const ScratchFolder folder;
  const Words explain{"explain", folder / "model.cpp", "-D", "DEPTH=1 + WIDTH"};
  codegen::write_file(folder / "model.cpp", "#define DEPTH 2\n" + std::string(kScaled));
  check_refused(explain, "-D DEPTH would change nothing");
  codegen::write_file(folder / "model.cpp",
                      "#define WIDTH 2\nconstexpr int kDepth = DEPTH;\n" + std::string(kScaled));
  require_tenon(explain + Words{"--random-weights", "1"});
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
  for (const std::string word : {"[[11]]", "{}", "%%", "a=", "--a=[[11]]"}) {
    check_refused({"run", "toy", "--ids", word}, '"' + word + "\" is not a token id");
    check_refused({"run", "toy", "--ids=" + word}, '"' + word + "\" is not a token id");
  }
}

TEST_CASE("an empty value after an equals sign does not take the next argument") {
  require_tokenizers();
  CHECK(require_tenon({"tokenize", speller(), "--prompt=", "--json"}).json()["ids"].empty());
}

TEST_CASE("without arguments, the command lists what it can do") {
  check_refused({}, "Write a model's source");
}

TEST_CASE("a flag that would be ignored is refused by name") {
  const std::string bert = fixture("bert_pretraining");
  const auto [arguments, message] = GENERATE_COPY(table<Words, std::string>({
      {{"explain", bert, "-D", "LAYERS=1"}, "-D applies to declarations"},
      {{"explain", "decoder4096", "-D", "LAYE=2"}, "-D LAYE would change nothing"},
      {{"explain", "toy", "--target", "vax"}, "no target \"vax\""},
      {{"explain", bert, "--int8-cache"}, "--int8-cache applies to decoders"},
      {{"explain", bert, "--slide"}, "--slide applies to decoders"},
      {{"explain", bert, "--history", "1"}, "--history applies to decoders"},
      {{"run", "toy", "--ids", "0", "--force", ","}, "--force is empty"},
      {{"bench", bert, "--decode", "2"}, "--decode applies to decoders"},
      {{"bench", bert, "--depth", "2"}, "--depth applies to decoders"},
      {{"bench", bert, "--batch", "2"}, "--batch applies to decoders"},
      {{"bench", bert, "--prefill", "44"}, "--prefill 44 is more than the model's bound of 43"},
      {{"bench", bert, "--prefill", "0"}, "leaves nothing to measure"},
      {{"gen", "toy", "-o", "unused", "--no-text"}, "--no-text needs"},
      {{"tokenize", speller(), "--prompt", "a", "--slide"}, "--slide"},
      {{"tokenize", speller(), "--prompt", "a", "--int8-cache"}, "--int8-cache"},
      {{"tokenize", speller(), "--prompt", "a", "-DA=1"}, "-DA=1"},
  }));
  check_refused(arguments, message);
}

}  // namespace
}  // namespace tenon::test
