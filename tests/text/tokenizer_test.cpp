#include "host/text/tokenizer.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

#include "host/error.h"
#include "tests/text/samples.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using host::TextStream;
using host::Tokenizer;
using nlohmann::json;

auto every_sample() {
  return Catch::Generators::values<std::string>(
      {"bart", "bert", "llama2", "llama3", "marian", "mistral", "qwen", "t5"});
}

Ids ids_of(const Tokenizer& tokenizer, std::initializer_list<std::string_view> tokens) {
  Ids ids;
  for (const std::string_view token : tokens) ids.push_back(tokenizer.id_of(token).value_or(-1));
  return ids;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

Tokenizer from_text(const std::string& text, const std::string& name = "tokenizer.json") {
  const ScratchFolder folder;
  std::ofstream(folder / name) << text;
  return Tokenizer(folder.path());
}

Tokenizer changed(const std::string& name, const std::string& pointer, const std::string& value) {
  json file = read_json(sample(name) / "tokenizer.json");
  file[json::json_pointer(pointer)] = json::parse(value);
  return from_text(file.dump());
}

TEST_CASE("text gives the ids that the checkpoint's own library gives") {
  const std::string name = GENERATE(every_sample());
  const Tokenizer tokenizer(sample(name));
  for (const json& row : expected(name, "encode")) {
    INFO(name << ": " << row["text"].dump());
    CHECK(tokenizer.encode(row["text"].get<std::string>(), {.length_from_file = true}) ==
          row["ids"].get<Ids>());
  }
}

TEST_CASE("ids give the text that transformers gives") {
  const std::string name = GENERATE(every_sample());
  const Tokenizer tokenizer(sample(name));
  for (const json& row : expected(name, "decode")) {
    INFO(name << ": " << row["ids"].dump());
    CHECK(tokenizer.decode(row["ids"].get<Ids>()) == row["text"].get<std::string>());
    CHECK(tokenizer.decode(row["ids"].get<Ids>(), false) == row["with_special"].get<std::string>());
  }
}

TEST_CASE("each streamed piece is whole characters") {
  const std::string name = GENERATE(every_sample());
  const Tokenizer tokenizer(sample(name));
  for (const json& row : expected(name, "decode")) {
    TextStream stream(tokenizer);
    json pieces;
    for (const int id : row["ids"]) pieces.push_back(stream.push(id));
    CHECK_NOTHROW(pieces.dump());  // It throws on broken UTF-8.
  }
}

TEST_CASE("an emoji of four byte tokens is streamed once") {
  const Tokenizer byte_level(sample("qwen"));
  const Ids bytes = byte_level.encode("🪚");
  REQUIRE(bytes.size() == 4);
  TextStream stream(byte_level);
  for (int i = 0; i < 3; ++i) CHECK(stream.push(bytes[i]).empty());
  CHECK(stream.push(bytes[3]) == "🪚");
  CHECK(stream.finish().empty());

  const Tokenizer fallback(sample("llama2"));
  TextStream other(fallback);
  std::string text;
  for (const int id : ids_of(fallback, {"<0xF0>", "<0x9F>", "<0xAA>", "<0x9A>", "a"})) text += other.push(id);
  CHECK(text == "🪚a");
}

TEST_CASE("a stream that continues a prompt keeps its first space") {
  const Tokenizer tokenizer(sample(GENERATE("llama2", "t5", "bert", "marian")));
  TextStream stream(tokenizer, {.continues_text = true});
  std::string text;
  for (const int id : tokenizer.encode("the oak")) text += stream.push(id);
  CHECK(text + stream.finish() == " the oak");
}

TEST_CASE("the bytes of the pieces join to the text") {
  const std::string name = GENERATE("llama2", "llama3", "mistral", "qwen", "t5", "bert", "marian");
  const Tokenizer tokenizer(sample(name));
  const bool has_bytes = name != "t5" && name != "bert" && name != "marian";
  const std::string text = has_bytes ? "the oak\n🪚" : "the oaks";
  std::string joined;
  for (const int id : tokenizer.encode(text)) joined += tokenizer.piece_bytes(id);
  CHECK(joined == (tokenizer.drops_leading_space() ? " " + text : text));
}

TEST_CASE("ids outside the vocabulary give no text") {
  const Tokenizer tokenizer(sample("qwen"));
  const auto size = static_cast<int>(tokenizer.size());
  CHECK(tokenizer.decode(Ids{-1, size - 1, size, 1 << 30}) == "</think>");
  CHECK(tokenizer.piece_bytes(size).empty());
}

TEST_CASE("a word in the vocabulary that no merge reaches is one token only with ignore_merges") {
  const Tokenizer tokenizer(sample("llama3"));
  CHECK(tokenizer.encode(" dovetail") == ids_of(tokenizer, {"<|begin_of_text|>", "Ġdovetail"}));
  CHECK(changed("llama3", "/model/ignore_merges", "false").encode(" dovetail").size() > 2);
}

TEST_CASE("special tokens stay text on request, even where the model has them too") {
  const Tokenizer tokenizer(sample(GENERATE("t5", "llama2", "mistral")));
  CHECK(tokenizer.is_special(tokenizer.encode("a </s>", {.add_special = false}).back()));
  const Ids ids = tokenizer.encode("a </s>", {.add_special = false, .match_special = false});
  CHECK(std::ranges::none_of(ids, [&](int id) { return tokenizer.is_special(id); }));
  CHECK(tokenizer.decode(ids) == "a </s>");
}

TEST_CASE("a special token that a literal segment only completes stays text") {
  const Tokenizer tokenizer(sample("qwen"));
  const host::Segment segments[] = {{"<|im_"}, {"end|>", true}};
  CHECK(tokenizer.decode(tokenizer.encode(segments)) == "<|im_end|>");
}

TEST_CASE("a text is cut only on request, and then keeps its special tokens") {
  const Tokenizer tokenizer(sample("bert"));
  const std::string text = repeated("a ", 30);
  CHECK(tokenizer.encode(text).size() == 32);
  CHECK(tokenizer.encode(text, {.max_tokens = 4}) == ids_of(tokenizer, {"[CLS]", "a", "a", "[SEP]"}));
  CHECK(tokenizer.encode(text, {.add_special = false, .max_tokens = 1}) == ids_of(tokenizer, {"a"}));
  CHECK_THROWS_WITH(tokenizer.encode(text, {.max_tokens = 1}), ContainsSubstring("no room"));
}

TEST_CASE("a file may cut and pad at the start") {
  const Tokenizer cuts = changed("bert", "/truncation", R"({"max_length": 3, "direction": "Left"})");
  const Ids ids = cuts.encode("a oak", {.length_from_file = true});
  CHECK(Ids(ids.begin(), ids.begin() + 4) == ids_of(cuts, {"[CLS]", "oak", "[SEP]", "[PAD]"}));

  const Tokenizer pads =
      changed("bert", "/padding",
              R"({"strategy": "BatchLongest", "direction": "Left", "pad_to_multiple_of": 4, "pad_id": 0})");
  CHECK(pads.encode("a", {.length_from_file = true}) == ids_of(pads, {"[PAD]", "[CLS]", "a", "[SEP]"}));
}

// Quadratic time would take these many minutes.
TEST_CASE("a megabyte with no spaces comes back whole") {
  const Tokenizer tokenizer(sample(GENERATE("llama2", "qwen", "t5")));
  const std::string text = repeated("a", 1 << 20);
  CHECK((tokenizer.decode(tokenizer.encode(text)) == text));
}

TEST_CASE("a megabyte of unknown characters is one unknown token") {
  const Tokenizer tokenizer(sample(GENERATE("marian", "t5")));
  const std::string text = "the " + repeated("ß", 1 << 18) + "\t" + repeated("ß", 1 << 18) + " the";
  CHECK(tokenizer.encode(text) == ids_of(tokenizer, {"▁the", "▁", "<unk>", "▁", "<unk>", "▁the", "</s>"}));
}

TEST_CASE("a megabyte of marks out of order is put in order") {
  const Tokenizer tokenizer(sample("qwen"));
  const std::size_t pairs = 1 << 18;
  CHECK((tokenizer.decode(tokenizer.encode(repeated("\u0301\u0316", pairs))) ==
         repeated("\u0316", pairs) + repeated("\u0301", pairs)));
}

TEST_CASE("broken UTF-8 is refused with its offset") {
  // Cut short, interrupted, overlong, a surrogate, past U+10FFFF, and a lone continuation.
  const std::string bytes =
      GENERATE("\xE6\xAD", "\xE6\xAD!", "\xE0\x80\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\x80");
  CHECK_THROWS_WITH(Tokenizer(sample("qwen")).encode("é " + bytes), ContainsSubstring("byte offset 3"));
}

TEST_CASE("a file with a byte-order mark and CRLF reads as a clean one") {
  std::string text = "\uFEFF";
  for (const char c : read_json(sample("t5") / "tokenizer.json").dump(1))
    text += c == '\n' ? "\r\n" : std::string{c};
  CHECK(from_text(text).encode("the oak") == Tokenizer(sample("t5")).encode("the oak"));
}

TEST_CASE("what is unsupported or damaged is refused with the file and the key") {
  struct Change {
    std::string pointer, value, message;
  };
  const Change changes[] = {
      {"/normalizer/type", R"("Nmt")", R"(normalizer.type is "Nmt")"},
      {"/pre_tokenizer/pretokenizers/1/type", R"("UnicodeScripts")",
       R"(pretokenizers[1].type is "UnicodeScripts")"},
      {"/pre_tokenizer/pretokenizers/0/pattern/Regex", R"("(")", "is not a regular expression"},
      {"/pre_tokenizer/pretokenizers/0", R"({"type": "ByteLevel"})", "pretokenizers[1] is {"},
      {"/normalizer", R"({"type": "Sequence"})", "normalizer.normalizers is missing"},
      {"/model/type", R"("WordLevel")", R"(model.type is "WordLevel")"},
      {"/model/dropout", "0.1", "model.dropout is 0.1"},
      {"/model/end_of_word_suffix", R"("</w>")", "model.end_of_word_suffix"},
      {"/post_processor/type", R"("Other")", R"(post_processor.type is "Other")"},
      {"/decoder/type", R"("CTC")", R"(decoder.type is "CTC")"},
      {"/model/vocab/a", "4000000000", "impossible id"},
      {"/model/vocab/a", "0", "to two tokens"},
      {"/model/merges/0", R"(["wal", "nut"])", R"(model.merges needs the token)"},
      {"/model/merges", R"([["a", "b", "c"], ["d"]])", "not in pairs"},
      {"/model/merges/0", R"("a b")", "not in pairs"},
      {"/model/merges/0", R"(["\u001b[2J", "a"])", R"(needs the token "\u001b[2J)"},
      {"/added_tokens/0/content", "7", "added_tokens[0].content must be a string"},
  };
  for (const Change& change : changes) {
    CHECK_THROWS_WITH(changed("qwen", change.pointer, change.value),
                      ContainsSubstring("tokenizer.json") && ContainsSubstring(change.message));
  }
}

TEST_CASE("a regular expression that PCRE2 would read differently is refused") {
  for (const json source : {"[a[b]]", "[][:alpha:]]", "a{1,3}+", "a{2}?", "a{1, 2}", "\\w", "\\pL", "\\Qa\\E",
                            "\\cA", "\\xc3\\xa9", "\\N{U+41}", "(a)\\g1", "a(*SKIP)b", "(?im:.)", "a(?i)b|c",
                            "(?i:ss)", "(?i:(a)\\p{Lu})"}) {
    CHECK_THROWS_WITH(changed("qwen", "/pre_tokenizer/pretokenizers/0/pattern/Regex", source.dump()),
                      ContainsSubstring("Regex is " + source.dump()));
  }
}

TEST_CASE("a token or a vocabulary that a file has twice is refused") {
  CHECK_THROWS_WITH(from_text(R"({"model": {"vocab": {"a": 0, "a": 1}, "merges": []}})"),
                    ContainsSubstring(R"(has "a" twice)"));
  CHECK_THROWS_WITH(from_text(R"({"model": {"vocab": {"a": 0}, "vocab": {"b": 1}, "merges": []}})"),
                    ContainsSubstring("has vocab twice"));
}

TEST_CASE("an unknown token that the vocabulary lacks is refused once a text needs it") {
  const Tokenizer tokenizer = from_text(R"({"model": {"vocab": {"a": 0}, "merges": [], "unk_token": "?"}})");
  CHECK(tokenizer.encode("aa") == Ids{0, 0});
  CHECK_THROWS_WITH(tokenizer.encode("ab"), ContainsSubstring(R"(model.unk_token is "?")"));
}

// Without the limits, these would take all memory.
TEST_CASE("steps that multiply a text are refused") {
  json step = {{"type", "Replace"}, {"pattern", {{"String", "a"}}}, {"content", "aa"}};
  const auto sequence = [&](const char* key, std::size_t steps) {
    return json{{"type", "Sequence"}, {key, json(steps, step)}}.dump();
  };
  CHECK_THROWS_WITH(changed("qwen", "/normalizer", sequence("normalizers", 60)).encode("a"),
                    ContainsSubstring("normalizer makes a text more than 32 times as long"));
  const Tokenizer decoder = changed("qwen", "/decoder", sequence("decoders", 60));
  CHECK_THROWS_WITH(decoder.decode(decoder.encode("a")), ContainsSubstring("decoder makes a text more"));
  CHECK_THROWS_WITH(changed("qwen", "/normalizer", sequence("normalizers", 257)),
                    ContainsSubstring("too many"));
  step["content"] = repeated("a", 257);
  CHECK_THROWS_WITH(changed("qwen", "/normalizer", step.dump()), ContainsSubstring("normalizer.content is"));
  CHECK_THROWS_WITH(changed("t5", "/post_processor/special_tokens/<~1s>/ids", json(Ids(257)).dump()),
                    ContainsSubstring("adds too many tokens"));
}

// Quadratic time would take this many minutes.
TEST_CASE("a long key over many lists is read") {
  const std::string lists = repeated("[],", 1 << 18);
  CHECK_THROWS_WITH(from_text("{\"" + repeated("k", 1 << 22) + "\": [" + lists + "[]]}"),
                    ContainsSubstring("model.vocab must hold tokens"));
}

TEST_CASE("a folder without a usable tokenizer is refused with the remedy") {
  CHECK_THROWS_WITH(from_text("", "config.json"), ContainsSubstring("has no tokenizer.json"));
  CHECK_THROWS_WITH(from_text("", "tokenizer.model"), ContainsSubstring("save('tokenizer.json')"));
  CHECK_THROWS_WITH(from_text("version https://git-lfs.github.com/spec/v1\n"),
                    ContainsSubstring("git lfs pull"));
  CHECK_THROWS_WITH(from_text(""), ContainsSubstring("not valid JSON"));
  CHECK_THROWS_WITH(from_text(R"({"model": {"vocab": {"a")"), ContainsSubstring("not valid JSON"));
  CHECK_THROWS_WITH(from_text("{\n\"a\": 1,\n}"), ContainsSubstring("not valid JSON in line 3"));
  CHECK_THROWS_WITH(from_text(std::string("{}\0{}", 5)),
                    ContainsSubstring("not valid JSON in line 1, at byte 2"));
  CHECK_THROWS_WITH(from_text(std::string(100'000, '[')), ContainsSubstring("nested too deeply"));
  CHECK_THROWS_WITH(from_text("[" + repeated("0,", 4'000'000)),
                    ContainsSubstring("more than 4000000 values"));
  CHECK_THROWS_WITH(from_text("no model", "source.spm"), ContainsSubstring("not a SentencePiece model"));
}

/// A random place in `value`, at any depth.
json& somewhere(json& value, std::mt19937& random) {
  if (!value.is_structured() || value.empty()) return value;
  json& child = *std::next(value.begin(), static_cast<std::ptrdiff_t>(random() % value.size()));
  return random() % 5 == 0 ? child : somewhere(child, random);
}

TEST_CASE("a file with any one value replaced works or gives an Error") {
  const std::string name = GENERATE("bart", "bert", "llama2", "llama3", "t5");
  const json original = read_json(sample(name) / "tokenizer.json");
  const json values =
      json::parse(R"([null, true, -1, 0, 1e30, "", "AAAAAAAA", "é", [], {}, [[]], {"type": "Sequence"}])");
  std::seed_seq seed(name.begin(), name.end());
  std::mt19937 random(seed);
  int refused = 0;
  for (int round = 0; round < 60; ++round) {
    json file = original;
    somewhere(file, random) = values[random() % values.size()];
    try {
      const Tokenizer tokenizer = from_text(file.dump());
      const Ids ids = tokenizer.encode(" the <s>oak é 木🪚", {.length_from_file = true});
      CHECK_NOTHROW(json(tokenizer.decode(ids, false)).dump());
    } catch (const host::Error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

}  // namespace
}  // namespace tenon::test
