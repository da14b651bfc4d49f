// The snippets of docs/decoding.md stand here and in only_samples.c, where they are compiled and run.
#include <hwy/detect_compiler_arch.h>

#include <array>
#include <sstream>

#include "codegen/files.h"
#include "tests/decoding/rig.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

TEST_CASE("each snippet of the decoding page stands in a program") {
  const std::string programs =
      without_spaces(codegen::read_file(source_path("tests/decoding/docs_test.cpp")) +
                     codegen::read_file(source_path("tests/decoding/only_samples.c")));
  const std::string page = codegen::read_file(source_path("docs/decoding.md"));
  int snippets = 0;
  for (std::size_t fence = page.find("```c"); fence != std::string::npos; ++snippets) {
    const std::size_t first = page.find('\n', fence);
    const std::size_t end = page.find("```", first);
    INFO(page.substr(first, end - first));
    CHECK(programs.contains(without_spaces(page.substr(first, end - first))));
    fence = page.find("```c", end);
  }
  CHECK(snippets > 5);
}

TEST_CASE("the snippets of the decoding page run") {
  const host::Instance instance(small_lm_needs(), SMALL_LM_WEIGHTS_PATH, 1);
  REQUIRE(small_lm_init(&instance) == TENON_OK);
  const Tokens prompt = random_tokens(12, 1);
  Tokens shown;
  const auto show = [&](std::int32_t token) { shown.push_back(token); };

  const tenon_decoder decoder = small_lm_decoder();
  const tenon::EngineSize size{.rows = 8};
  std::vector<std::byte> memory(tenon::engine_bytes(decoder, size));
  const tenon::Engine engine(decoder, instance, memory, size);

  std::array<int32_t, 256> tokens{};
  tenon_sequence sequence = tenon::sequence_in(tokens, {.temperature = 0.8F, .top_p = 0.9F, .seed = 7});
  tenon_status status = engine.generate(sequence, prompt, 100, [&](int32_t token) { show(token); });
  CHECK(status == TENON_OK);
  CHECK(shown == result_of(sequence));

  tenon_drafter drafter = tenon_lookup_drafter();
  sequence.drafter = &drafter;
  status = engine.generate(sequence, prompt, 100);
  CHECK(status == TENON_OK);
  CHECK(shown == result_of(sequence));

  std::vector<int32_t> other_tokens(256);
  std::array batch{tenon::sequence_in(tokens), tenon::sequence_in(other_tokens, {.temperature = 1})};
  const tenon::host::Mapping second_state(decoder.state_bytes);
  tenon_instance second = instance;
  second.state = batch[1].state = second_state.data();
  status = small_lm::fork(second, instance);  // Cheaper than `init`, which checks the weights.

  for (tenon_sequence& slot : batch) {
    if (status == TENON_OK) status = engine.start(slot, prompt, 50);
  }
  while (status == TENON_OK) status = engine.advance(batch);  // TENON_NOT_RUNNING once all have stopped.
  CHECK(status == TENON_NOT_RUNNING);
  CHECK(small_lm::position(second) == batch[1].length - 1);

  tenon_sequence best = tenon::sequence_in(tokens, {.no_repeat_ngram_size = 3});
  std::vector<std::byte> beam_memory(tenon::beams_bytes(decoder, best, 4));
  tenon_beams beams = tenon::beams_in(beam_memory, 4);
  status = engine.search(best, prompt, 30, beams);
  for (const tenon_hypothesis& result : tenon::hypotheses(beams)) show(result.tokens.data[0]);
  CHECK(status == TENON_OK);
  CHECK(beams.found == 4);

  std::vector<float> log_probabilities(prompt.size() - 1);
  status = small_lm::reset(instance);
  if (status == TENON_OK) status = engine.score(prompt, log_probabilities);
  CHECK(status == TENON_OK);

  std::vector<std::byte> saved(small_lm::saved_bytes(instance));
  status = small_lm::save(instance, saved);
  if (status == TENON_OK) status = small_lm::restore(second, saved);
  CHECK(status == TENON_OK);
  CHECK(small_lm::position(second) == std::ssize(prompt));
}

TEST_CASE("the wrapper's batch takes its counts from the feeds, and refuses buffers that differ") {
  Rig rig(kRing);
  tenon_instance other = static_cast<const tenon_instance&>(rig.instance);
  other.state = rig.new_state();
  const std::array<tenon_feed, 2> feeds{{{rig.instance.state, 1, 0}, {other.state, 2, 1}}};
  std::vector<float> logits(SMALL_LM_LOGITS_WIDTH);
  CHECK(small_lm::step_batch(other, Tokens{4, 5}, feeds, logits) == TENON_WRONG_EXTENT);
  CHECK(small_lm::step_batch(other, Tokens{4, 5, 6}, feeds, std::span<float>()) == TENON_WRONG_EXTENT);
  CHECK(small_lm::step_batch(other, Tokens{4, 5, 6}, feeds, logits) == TENON_OK);
  CHECK(logits == rig.cold_logits({5, 6}).back());
  CHECK(small_lm::rewind(rig.instance, 1) == TENON_OK);
  CHECK(small_lm::branch(other, rig.instance) == TENON_OK);
  CHECK(small_lm::position(other) == 1);
}

TEST_CASE("a C program in static memory samples the same tokens, and links no beams, drafters or scoring") {
  std::string expected;
  for (const std::int32_t token :
       Rig(kRing).generate({1, 7, 30, 4, 7, 30}, 20, {.temperature = 0.8F, .seed = 7})) {
    expected += std::to_string(token) + ' ';
  }
  CHECK(run_program({TENON_ONLY_SAMPLES}).out == expected);
  const std::string symbols = run_program({TENON_NM, TENON_ONLY_SAMPLES}).out;
  CHECK(symbols.contains("tenon_advance"));
  for (const char* name : {"tenon_search", "tenon_lookup_drafter", "tenon_score"}) {
    CHECK(!symbols.contains(name));
  }
}

TEST_CASE("the library needs only mem* from outside, has no variables, and may be linked twice") {
  if (HWY_IS_ASAN) SKIP("a sanitizer adds symbols of its own");
  const std::string symbols = run_program({TENON_NM, "--format=posix", TENON_DECODING_LIBRARY}).out;
  REQUIRE(symbols.contains("tenon_search W"));
  std::istringstream lines(symbols);
  for (std::string line; std::getline(lines, line);) {
    CAPTURE(line);
    std::string name;
    char kind = 0;
    std::istringstream(line) >> name >> kind;
    CHECK(!std::string_view("TbBdD").contains(kind));
    // Some distributions' compilers add the last two.
    const bool allowed =
        name.starts_with("mem") || name == "__stack_chk_fail" || name == "_GLOBAL_OFFSET_TABLE_";
    if (kind == 'U' && !allowed) CHECK(symbols.contains(name + " W"));
  }
}

}  // namespace
}  // namespace tenon::test
