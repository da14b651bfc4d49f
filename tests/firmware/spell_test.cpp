#include "runtime/spell.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <string>
#include <vector>

namespace tenon::test {
namespace {

using Strings = std::vector<std::string>;

/// What each token gives in turn, and then the end of the text.
Strings spelled(const Strings& tokens, tenon_text text = {}) {
  std::string bytes;
  std::vector<std::size_t> starts{0};
  for (const std::string& token : tokens) starts.push_back((bytes += token).size());
  const auto count = static_cast<std::int32_t>(tokens.size());
  Strings results;
  for (std::int32_t id = 0; id <= count; ++id) {
    const std::size_t room = spelled_bytes(id < count ? tokens[id].size() : 0);
    std::string out(room + 8, '#');
    const std::size_t written = spell<std::size_t>({bytes.data(), starts.data(), count, true}, &text,
                                                   id < count ? id : TENON_END_OF_TEXT, out.data());
    REQUIRE(written < room);
    CHECK(out[written] == '\0');
    results.push_back(out.substr(0, written));
  }
  return results;
}

TEST_CASE("a character in four byte tokens comes once and whole") {
  CHECK(spelled({"a\xf0", "\x9f", "\x98", "\x80z"}) == Strings{"a", "", "", "😀z", ""});
}

TEST_CASE("a text drops its first space, unless it goes on from a prompt") {
  CHECK(spelled({"", "  a", " b"}) == Strings{"", " a", " b", ""});
  CHECK(spelled({" a"}, {.started = 1}) == Strings{" a", ""});
}

TEST_CASE("a character that a text leaves unfinished ends it as one replacement") {
  CHECK(spelled({"\xe6\xad"}) == Strings{"", "�"});
}

TEST_CASE("bytes that are not UTF-8 become as many replacements as Python's decoder gives") {
  const auto [bytes, expected] = GENERATE(table<std::string, std::string>({
      {"\xc0\xaf", "��"},
      {"\xe0\x80\xaf", "���"},
      {"\xed\xa0\x80", "���"},
      {"\xf0\x8f\xbf\xbf", "����"},
      {"\xf4\x90\x80\x80", "����"},
      {"\xff\x80z", "��z"},
      {"\xe6\xadz\xf0\x9f\xc3\xa9", "�z�é"},
      {"\xed\x9f\xbf\xf4\x8f\xbf\xbf", "\ud7ff\U0010ffff"},
  }));
  CHECK(spelled({bytes}) == Strings{expected, ""});
  CHECK(spelled({"\xe6", "\xff\xff"}) == Strings{"", "���", ""});
}

}  // namespace
}  // namespace tenon::test
