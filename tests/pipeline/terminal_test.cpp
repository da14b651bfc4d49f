// Chat, Ctrl-C, progress bars and the cache: what a person at a terminal meets.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "tests/pipeline/common.h"

namespace tenon::test {
namespace {

// Starts the command and sends it SIGINT once it has a handler, which on a warm cache means that it
// generates.
constexpr const char* kInterrupt = R"(
  "$@" <"$DIR/typed" &
  while [ -e /proc/$! ] && ! grep -Eqz '^Name:.tenon.*SigCgt:.{16}[2367abef]' /proc/$!/status; do
    sleep 0.01
  done
  kill -INT $!
  wait $!)";
constexpr int kEndedBySigint = 130;

/// The speller with a chat template.
struct Chatting {
  Chatting() {
    if (run_program({"python3", "-c", "import jinja2"}).exit_code != 0)
      SKIP("there is no python3 with Jinja2");
    fs::copy(speller(), folder.path());
    codegen::write_file(folder / "chat_template.jinja",
                        "{% for turn in messages %}<s>{{ turn.role[0] }} {{ turn.content }}</s>{% endfor %}"
                        "{% if add_generation_prompt %}<s>a {% endif %}");
  }

  /// Answers are plain letters, so that they are read back as the same ids.
  [[nodiscard]] Words command(const std::string& name) const {
    return on_speller(name, folder.path()) + Words{"--ban", "1", "--ban", "2", "--max-tokens", "8"};
  }
  [[nodiscard]] Outcome type(const std::string& lines, const Words& flags = {}) const {
    codegen::write_file(folder / "typed", lines);
    return run_in_shell(R"("$@" --json <"$DIR/typed")", command("chat") + flags, folder.path());
  }

  ScratchFolder folder;
};

fs::path write_script(const fs::path& file, const std::string& body) {
  codegen::write_file(file, "#!/bin/sh\n" + body);
  fs::permissions(file, fs::perms::owner_all);
  return file;
}

/// What the command writes to its `stream` when that is a terminal.
std::string on_terminal(int stream, const Words& arguments, const Words& environment = {}) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  std::array<char, 4096> text{};
  if (terminal < 0 || unlockpt(terminal) != 0 || ptsname_r(terminal, text.data(), text.size()) != 0) {
    SKIP("there is no pseudo-terminal");
  }
  run_in_shell("\"$@\" " + std::to_string(stream) + ">\"$DIR\"", arguments, text.data(), environment);
  std::string shown;
  for (ssize_t count = 0; (count = read(terminal, text.data(), text.size())) > 0;)
    shown.append(text.data(), count);
  close(terminal);
  return shown;
}

Words files_in(const fs::path& folder) {
  Words names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

TEST_CASE("each turn of a chat equals a cold run of the template's text, and feeds only what is new") {
  const Chatting chat;
  const Words flags{"--system", "be kind", "--logprobs"};
  const std::vector<json> answers = json_lines(chat.type("hello\r\n\r\nagain", flags).out);
  REQUIRE(answers.size() == 2);
  const std::string first = "<s>s be kind</s><s>u hello</s><s>a ";
  const std::string second = first + answers[0]["text"].get<std::string>() + "</s><s>u again</s><s>a ";
  CHECK(answers[0] == [&] {
    json alone = result_of(chat.command("run") + flags + Words{"--chat", "--prompt", "hello"});
    alone["forgotten_turns"] = 0;
    return alone;
  }());
  CHECK(answers[1]["logprobs"] ==
        result_of(chat.command("run") + Words{"--prompt", second, "--logprobs"})["logprobs"]);
  CHECK(answers[1]["reused_tokens"] == answers[0]["prompt_tokens"].get<int>() + 7);

  // The template gives 7 tokens, and a typed "</s>" is 4 more.
  CHECK(result_of(chat.command("run") + Words{"--chat", "--prompt", "</s>"})["prompt_tokens"] == 11);
  check_refused(on_speller("run") + Words{"--chat", "--prompt", "a"}, "chat template");
}

TEST_CASE("a model with a chat template that ends a plain prompt at once suggests --chat") {
  const Chatting chat;
  const auto suggests = [](const Words& run, const char* answer) {
    return require_tenon(run + Words{"--prompt", "a", "--force", answer}).err.contains("--chat");
  };
  const Words run = on_speller("run", chat.folder.path());
  CHECK(suggests(run, "2"));
  CHECK_FALSE(suggests(run, "9,2"));
  CHECK_FALSE(suggests(run + Words{"--chat"}, "2"));
  CHECK_FALSE(suggests(on_speller("run"), "2"));
}

TEST_CASE("an answer's control characters are escaped on a terminal, and kept in a pipe") {
  const ScratchFolder folder;
  fs::copy(speller(), folder.path());
  json tokenizer = json::parse(codegen::read_file(folder / "tokenizer.json"));
  json& ids = tokenizer["model"]["vocab"];
  ids["\x1b[2J"] = 31;
  ids.erase("z");
  codegen::write_file(folder / "tokenizer.json", tokenizer.dump());
  const Words run = on_speller("run", folder.path()) + Words{"--prompt", "a", "--force", "31,2"};
  CHECK(require_tenon(run).out == "\x1b[2J\n");
  CHECK(on_terminal(1, run) == "\\x1b[2J\r\n");
}

TEST_CASE("a chat that outgrows the context forgets its oldest turns, and says so") {
  const Chatting chat;
  std::string lines;
  for (int turn = 0; turn < 9; ++turn) lines += "tell me some more\n";
  const Outcome outcome = chat.type(lines + std::string(200, 'a'));
  const std::vector<json> answers = json_lines(outcome.out);
  REQUIRE(answers.size() == 9);
  for (const json& answer : answers) CHECK(answer["ids"].size() == 8);
  CHECK(answers.back()["forgotten_turns"] > 0);
  CHECK_THAT(outcome.err,
             ContainsSubstring("are forgotten") && ContainsSubstring("line 10: the prompt is too long"));
  CHECK(outcome.exit_code == 2);
}

TEST_CASE("Ctrl-C ends a run with valid JSON and a whole state, and in a chat only the answer") {
  const Chatting chat;
  const Words endless{"--slide", "--max-tokens", "1000000000", "--ban", "2", "--json"};
  const Words state{"--state", chat.folder / "state"};
  const Words once = on_speller("run", chat.folder.path()) + Words{"--slide", "--chat", "--prompt", "a"};
  require_tenon(once);
  codegen::write_file(chat.folder / "typed", "hello\n");

  const Outcome run = run_in_shell(
      kInterrupt, on_speller("run", chat.folder.path()) + endless + state + Words{"--prompt", "a"},
      chat.folder.path());
  CHECK(run.exit_code == kEndedBySigint);
  CHECK(run.json()["stop"] == "interrupt");
  CHECK(fs::exists(chat.folder / "state"));
  require_tenon(once + state);

  const Outcome talk =
      run_in_shell(kInterrupt, on_speller("chat", chat.folder.path()) + endless, chat.folder.path());
  CHECK(talk.exit_code == 0);
  CHECK(talk.json()["stop"] == "interrupt");
}

TEST_CASE("Ctrl-C during compiling ends the compiler and leaves no part of its output") {
  const ScratchFolder folder;
  const fs::path compiler = write_script(folder / "compiler",
                                         "while [ \"$1\" != -o ]; do shift; done\n"
                                         "echo half >\"$2\"; kill -INT $PPID; exec sleep 600\n");
  const Outcome outcome =
      run_tenon({"run", "toy", "--ids", "0"},
                {"TENON_CXX=" + compiler.string(), "TENON_CACHE=" + (folder / "cache").string()});
  CHECK(outcome.exit_code == -1);
  CHECK(outcome.err.empty());
  CHECK(files_in(folder / "cache/library").empty());
}

TEST_CASE("a bar shows only on a terminal, and is gone before the compiler's messages") {
  const ScratchFolder folder;
  const Words environment{
      "TENON_CXX=" + write_script(folder / "compiler", "sleep 0.1; echo oops; exit 1\n").string(),
      "TERM=xterm"};
  const Words run{"run", "toy", "--ids", "0"};
  CHECK(run_tenon(run, environment).err.starts_with("oops\nerror:"));

  const std::string shown = on_terminal(2, run, environment);
  CHECK_THAT(shown,
             ContainsSubstring("compiling the declaration of toy [") && ContainsSubstring("\r\x1b[Koops"));
}

TEST_CASE("the cache lists its models, and clearing it removes only what Tenon wrote") {
  const ScratchFolder folder;
  const Words cache{"TENON_CACHE=" + folder.path().string()};
  require_tenon({"run", "toy", "--ids", "0"}, cache);
  std::uintmax_t bytes = 0;
  for (const std::string& name : files_in(folder.path())) bytes += fs::file_size(folder / name);

  fs::create_directory(folder / "source/mine");
  const Words others{"0123456789abcdef.so", "source/mine/model.cpp", "weights/0123456789abcdef.jpg",
                     "weights/my.weights"};
  for (const std::string& name : others) codegen::write_file(folder / name, "mine");
  const json listed = require_tenon({"cache", "list", "--json"}, cache).json();
  CHECK(listed["bytes"] == bytes);
  CHECK(listed["entries"][0]["label"] == "toy, exact");

  codegen::write_file(folder / "weights/0123456789abcdef.weights.77.part", "left by a killed command");
  require_tenon({"cache", "clear"}, cache);
  CHECK(files_in(folder.path()) == others);
}

}  // namespace
}  // namespace tenon::test
