#include "host/pipeline/text_file.h"

#include <catch2/generators/catch_generators.hpp>

#include "tests/pipeline/common.h"

namespace tenon::test {
namespace {

using namespace std::string_literals;

std::string joined_lines(const std::string& bytes) {
  const ScratchFolder folder;
  codegen::write_file(folder / "a prompt.txt", bytes);
  return host::TextFile(folder / "a prompt.txt").joined_lines();
}

TEST_CASE("a text file gives the same lines however it was saved") {
  const std::string bytes = GENERATE(
      "é\n\n🪚\n"s, "é\n\n🪚"s, "é\r\n\r\n🪚\r\n"s, "é\r\r🪚\r"s, "\xef\xbb\xbfé\r\n\n🪚"s,
      "\xff\xfe\xe9\0\r\0\n\0\n\0\x3e\xd8\x9a\xde\r\0\n\0"s, "\xfe\xff\0\xe9\0\n\0\n\xd8\x3e\xde\x9a"s);
  CHECK(joined_lines(bytes) == "é\n\n🪚");
}

TEST_CASE("a file that is not text is refused with its name and the offset") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {"ab\ncd\xe6\xad", "not valid UTF-8 at byte offset 5, in line 2"},
      {"\xef\xbb\xbfz\xe9z", "not valid UTF-8 at byte offset 4, in line 1"},
      {"\xff", "not valid UTF-8 at byte offset 0"},
      {"\xff\xfez\0\x3e\xd8\n\0"s, "not valid UTF-16 at byte offset 4"},
      {"\xff\xfez\0\x3e\xd8"s, "not valid UTF-16 at byte offset 4"},
      {"\xff\xfez\0z"s, "ends in the middle of a character"},
      {"a\0b\0"s, "UTF-16 without a byte-order mark"},
  }));
  CHECK_THROWS_WITH(joined_lines(bytes), ContainsSubstring("a prompt.txt") && ContainsSubstring(cause));
  CHECK_THROWS_WITH(host::TextFile(speller()).line(), ContainsSubstring("Is a directory"));
}

TEST_CASE("run takes a prompt file as the text in it, and tokenize counts its line ends") {
  const ScratchFolder folder;
  codegen::write_file(folder / "prompt", "\xef\xbb\xbfone\r\ntwo\r\n");
  const Words run = on_speller("run") + Words{"--max-tokens", "9", "--logprobs"};
  CHECK(result_of(run + Words{"--prompt-file", folder / "prompt"}) ==
        result_of(run + Words{"--prompt", "one\ntwo"}));

  const Outcome outcome = require_tenon({"tokenize", speller(), "--prompt-file", folder / "prompt"});
  CHECK(outcome.out == "20 19 10 0 5 25 28 20 0 5\n");
  CHECK_THAT(outcome.err, ContainsSubstring("carriage returns"));
  check_refused(run + Words{"--prompt-file", "/dev/null"}, "/dev/null is empty");
  check_refused(run + Words{"--prompt", "ab\xe6\xad"}, "--prompt is not valid UTF-8 at byte offset 2");
}

TEST_CASE("score gives the same figures however a file's lines end") {
  const ScratchFolder folder;
  codegen::write_file(folder / "text", "\xef\xbb\xbfone\r\ntwo\rthree\r\n");
  CHECK(result_of(on_speller("score") + Words{"--prompt-file", folder / "text"}) ==
        result_of(on_speller("score") + Words{"--prompt", "one\ntwo\nthree\n"}));
  check_refused(on_speller("score") + Words{"--ids-file", folder / "text"},
                "/text: \"one\" is not a token id");
}

}  // namespace
}  // namespace tenon::test
