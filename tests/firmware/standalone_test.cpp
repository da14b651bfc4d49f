#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "tests/support/scaled_model.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using codegen::read_file;
using codegen::write_file;

constexpr std::string_view kTwoModels = R"(#include <stdio.h>
#include "scaled.h"
#include "toy.h"
#define ALIGNED __attribute__((aligned(TENON_ALIGNMENT)))
static uint8_t toy_state[TOY_STATE_BYTES] ALIGNED, scaled_state[SCALED_STATE_BYTES] ALIGNED;
static union { uint8_t toy[TOY_SCRATCH_BYTES], scaled[SCALED_SCRATCH_BYTES]; } scratch ALIGNED;
#define INSTANCE(name) {name##_weights, sizeof name##_weights, name##_state, sizeof name##_state, &scratch, sizeof scratch}
int main(void) {
  const tenon_instance speaker = INSTANCE(toy), scaler = INSTANCE(scaled);
  const int32_t prompt[] = {0, 1, 2};
  const float x[] = {1, 10};
  float logits[TOY_LOGITS_WIDTH], y[2];
  int32_t id;
  tenon_text text = {0};
  char word[TOY_TEXT_ROOM];
  const tenon_status status = scaled_init(&scaler);
  if (status != TENON_OK) return puts(tenon_status_text(status)) < 0;
  if (toy_init(&speaker) || toy_step(&speaker, prompt, 2, 0, NULL) || scaled_run(&scaler, x, y) ||
      toy_step(&speaker, prompt + 2, 1, 1, logits) || toy_greedy(logits, &id)) return 1;
  toy_text(&text, id, word);
  return printf("%s %g %g\n", word, y[0], y[1]) < 0;
}
)";

/// Runs a shell line in `folder`, with $CC and $CXX set.
Outcome shell(const fs::path& folder, const std::string& line) {
  return run_program({"/bin/sh", "-c", "cd \"$0\" && " + line, folder}, {"CC=" TENON_CC, "CXX=" TENON_CXX});
}

std::string output_of(const fs::path& folder, const std::string& line) {
  const Outcome outcome = shell(folder, line);
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
  return outcome.out;
}

TEST_CASE("two moved folders build with bare lines into one C99 program, whose models share scratch") {
  const ScratchFolder scratch;
  const fs::path made = scratch / "made";
  const auto generate_scaled = [&](const fs::path& folder, float factor, const char* flag) {
    codegen::write_safetensors(scratch / "w", {{"w", {{2}, {factor, -factor}}}});
    require_tenon({"gen", scratch / "scaled.cpp", "--weights", scratch / "w", flag, "-o", folder});
  };
  write_file(scratch / "scaled.cpp", kScaled);
  generate_scaled(made / "b", 2, "--standalone");
  require_tenon({"gen", "toy", "--standalone", "-o", made / "a"});
  const fs::path moved = scratch / "it's \"模型\" $x";
  fs::rename(made, moved);
  write_file(moved / "main.c", kTwoModels);

  const std::string link =
      "$CC -std=c99 -pedantic-errors -Ia -Ib -c main.c && $CXX main.o a/*.o b/*.o && ./a.out";
  output_of(moved / "a", "$CXX -std=c++20 -I. -c *.cpp");
  output_of(moved / "b", "$CXX -std=c++20 -I. -c *.cpp");
  CHECK(output_of(moved, link) == "猫 2 -20\n");
  CHECK(shell(moved, "$CXX -std=c++20 -Ia -Ib -fsyntax-only -x c++ main.c").err.empty());
  CHECK_THAT(read_file(moved / "a/hwy/LICENSE"), ContainsSubstring("Apache License"));

  // The assembler prefers a file in the working folder to the one beside the source.
  generate_scaled(moved, 3, "--link-weights");
  CHECK(read_file(moved / "scaled.linked.cpp") != read_file(moved / "b/scaled.linked.cpp"));
  output_of(moved, "$CXX -std=c++20 -Ib -c b/scaled.linked.cpp -o b/scaled.linked.o");
  CHECK_THAT(output_of(moved, link), ContainsSubstring("damaged"));
}

TEST_CASE("a standalone folder replaces none of its user's files, and then writes nothing") {
  const std::string name = GENERATE("Makefile", "CMakeLists.txt", "toy.linked.cpp", "runtime/tenon.h");
  const ScratchFolder folder;
  fs::create_directory(folder / "runtime");
  write_file(folder / name, "mine");
  const Outcome outcome = run_tenon({"gen", "toy", "--standalone", "-o", folder.path()});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(name));
  CHECK(read_file(folder / name) == "mine");
  CHECK(std::distance(fs::recursive_directory_iterator(folder.path()), {}) == 2);
}

TEST_CASE("a run that is killed leaves only whole files, and the next one finishes the folder") {
  const ScratchFolder folder;
  require_tenon({"gen", "toy", "--standalone", "-o", folder / "whole"});
  // The system ends it at the first file over 256 blocks, which is one of Highway's.
  const Outcome killed = run_program(
      {"/bin/sh", "-c", R"(ulimit -c 0 && ulimit -f 256 && exec "$0" gen toy --standalone -o "$1")",
       TENON_COMMAND, folder / "cut"},
      {"TENON_CACHE=" TENON_TEST_CACHE});
  REQUIRE(killed.exit_code == -1);
  const std::string compare = "diff -rq -x '*.part' whole cut";
  CHECK_THAT(shell(folder.path(), compare).out,
             ContainsSubstring("Only in whole") && !ContainsSubstring("differ"));
  require_tenon({"gen", "toy", "--standalone", "-o", folder / "cut"});
  CHECK(output_of(folder.path(), compare).empty());
}

TEST_CASE("generating for another target removes the leftovers of the last, but only Tenon's own") {
  const ScratchFolder folder;
  require_tenon({"gen", "toy", "--standalone", "--target", "x86", "-o", folder.path()});
  CHECK(!fs::exists(folder / "hwy/ops/arm_neon-inl.h"));
  REQUIRE(fs::exists(folder / "toy.avx2.cpp"));
  write_file(folder / "toy.sse4.cpp", "mine");
  require_tenon({"gen", "toy", "--standalone", "--target", "portable", "-o", folder.path()});
  CHECK(!fs::exists(folder / "toy.avx2.cpp"));
  CHECK(read_file(folder / "toy.sse4.cpp") == "mine");
}

TEST_CASE("a folder for a named target does not compile with flags that give another") {
  const ScratchFolder folder;
  require_tenon({"gen", "toy", "--standalone", "--target", "avx2", "-o", folder.path()});
  const Outcome outcome = shell(folder.path(), "$CXX -std=c++20 -I. -fsyntax-only -Wfatal-errors toy.cpp");
  CHECK_THAT(outcome.err, ContainsSubstring("the compiler's flags"));
}

TEST_CASE("the linked table spells each sample text as the checkpoint's tokenizer does") {
  if (TENON_HAS_TEXT == 0) SKIP("Tenon was built without tokenizers");
  const std::string kind = GENERATE("llama2", "qwen");
  const ScratchFolder folder;
  fs::copy(source_path("tests/oracles/fixtures/llama_f16_tied/config.json"), folder.path());
  fs::copy(source_path("tests/text/samples") / kind / "tokenizer.json", folder.path());
  require_tenon({"gen", folder.path(), "--random-weights", "1", "--standalone", "-o", folder.path()});
  write_file(folder / "main.cpp", R"(#include <stdio.h>
#include "llama.h"
int main() {
  tenon_text text{};
  char out[LLAMA_TEXT_ROOM];
  for (int id; scanf("%d", &id) == 1;) fwrite(out, 1, llama_text(&text, id, out), stdout);
})");
  output_of(folder.path(), "$CXX -I. main.cpp llama.linked.cpp");

  // Byte-level tokenizers replace broken bytes as we do, so any ids serve. Llama 2's take whole texts.
  const auto samples =
      nlohmann::json::parse(read_file(source_path("tests/text/samples") / kind / "expected.json"));
  int compared = 0;
  for (const nlohmann::json& sample : samples[kind == "qwen" ? "decode" : "encode"]) {
    const std::string text = sample["text"];
    if (kind == "llama2" && (text.contains('<') || text.contains("▁"))) continue;
    std::string ids;
    for (const int id : sample["ids"]) ids += std::to_string(id) + ' ';
    CHECK(output_of(folder.path(), "echo " + ids + "-1 | ./a.out") == text);
    ++compared;
  }
  CHECK(compared >= 10);
}

TEST_CASE("on a desktop, the firmware example tells the toy's sentence") {
  CHECK(run_program({TENON_TOY_STORY}).out == "<bos> 我 爱 猫 <eos>\n");
}

TEST_CASE("the trained example agrees with PyTorch, and in int8 gives its answers") {
  const fs::path folder = source_path("examples/from-pytorch");
  require_tenon({"verify", folder / "vibration.cpp", "--weights", folder / "vibration.safetensors",
                 "--against", folder / "dump.safetensors"});
  CHECK(run_program({TENON_FROM_PYTORCH}).out ==
        "200 held-out recordings: 196 right, 200 as PyTorch answers\n");
}

}  // namespace
}  // namespace tenon::test
