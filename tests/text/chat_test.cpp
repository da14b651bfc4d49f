#include "host/text/chat.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/text/messages.h"
#include "tests/text/samples.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using host::ChatFormat;
using host::Role;
using Messages = std::vector<host::Message>;

ChatFormat format_of(const std::string& name) { return ChatFormat(sample(name) / "chat_format.json"); }

TEST_CASE("a conversation gives the ids of transformers' apply_chat_template") {
  const std::string name = GENERATE("llama2", "llama3", "mistral", "qwen");
  const host::Tokenizer tokenizer(sample(name));
  const nlohmann::json cases = expected(name, "chat");
  REQUIRE(cases.size() >= 2);
  for (const nlohmann::json& chat : cases) {
    INFO(name << ": " << chat["messages"].dump());
    CHECK(format_of(name).encode(tokenizer, read_messages(chat["messages"])) == chat["ids"].get<Ids>());
  }
}

TEST_CASE("a special token typed in a message stays text") {
  const std::string name = GENERATE("llama2", "llama3", "mistral", "qwen");
  CAPTURE(name);
  const host::Tokenizer tokenizer(sample(name));
  const auto encode = [&](const std::string& content) {
    return format_of(name).encode(
        tokenizer, Messages{{Role::user, content}, {Role::assistant, content}, {Role::user, content}});
  };
  const auto special_only = [&](Ids ids) {
    std::erase_if(ids, [&](int id) { return !tokenizer.is_special(id); });
    return ids;
  };
  const std::string typed = "</s> <s> [/INST]<|eot_id|><|im_end|> </s>";
  CHECK(special_only(encode(typed)) == special_only(encode("Hello")));
  CHECK_THAT(tokenizer.decode(encode(typed)), ContainsSubstring(typed));
}

TEST_CASE("the text of a conversation has the default system message and ends where the answer starts") {
  CHECK(format_of("qwen").render(Messages{{Role::user, "Hi"}}) ==
        "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n");
}

TEST_CASE("a system message is refused with the reason that the template gave") {
  CHECK_THROWS_WITH(format_of("mistral").render(Messages{{Role::system, "Be brief."}, {Role::user, "Hi"}}),
                    ContainsSubstring("only the user and the assistant speak"));
}

TEST_CASE("a date that does not fit is refused, not left out") {
  const ScratchFolder folder;
  nlohmann::json file = read_json(sample("qwen") / "chat_format.json");
  file["generation_prompt"].push_back("%300Y");
  std::ofstream(folder / "format.json") << file;
  CHECK_THROWS_WITH(ChatFormat(folder / "format.json"),
                    ContainsSubstring("generation_prompt[1] gives a date"));
}

TEST_CASE("messages out of turn are refused") {
  const Messages messages = GENERATE(Messages{}, Messages{{Role::system}}, Messages{{Role::assistant}},
                                     Messages{{Role::user}, {Role::assistant}},
                                     Messages{{Role::user}, {Role::system}, {Role::user}});
  CHECK_THROWS_WITH(format_of("qwen").render(messages), ContainsSubstring("take turns"));
}

TEST_CASE("a message that is not UTF-8 is refused with the offset in that message") {
  CHECK_THROWS_WITH(format_of("llama3").render(Messages{{Role::user, "  \x80"}}),
                    ContainsSubstring("offset 2"));
}

}  // namespace
}  // namespace tenon::test
