// Features that meet: drafts, beams, stop strings and reuse, on each kind of state.
#include <catch2/generators/catch_generators.hpp>
#include <string_view>

#include "banded_bytes.h"
#include "tests/decoding/rig.h"
#include "translator.h"

namespace tenon::test {
namespace {

/// An int8 cache that slides past 3 sinks, and an encoder-decoder with a window and a convolution.
constexpr Model kSliding{banded_bytes_needs, banded_bytes_init, banded_bytes_decoder,
                         BANDED_BYTES_WEIGHTS_PATH};
constexpr Model kMixed{translator_needs, translator_init, translator_decoder, TRANSLATOR_WEIGHTS_PATH};

// The largest ring has 384 slots, so it wraps while tokens are made.
constexpr int kLongPrompt = 370;

/// Guesses from a script, and is wrong at every `flaw`th index.
struct Prompter {
  Tokens script;
  int flaw;

  [[nodiscard]] tenon_drafter drafter() const {
    const auto propose = [](tenon_drafter* self, const tenon_engine*, std::int32_t* tokens,
                            std::int32_t length, std::int32_t* count) {
      const auto& [text, period] = *static_cast<const Prompter*>(self->source);
      for (int index = length; index < length + *count; ++index) {
        tokens[index] = index % period == 0 ? static_cast<int>(text.at(index) == 0) : text.at(index);
      }
      return TENON_OK;
    };
    return {.propose = propose, .source = this, .most = INT32_MAX};
  }
};

TEST_CASE("more drafts than a ring can take back change no token, with sinks, bytes and rows") {
  Rig rig(GENERATE(kRing, kSliding, kMixed), {.rows = 60, .budget = 60});
  const tenon_sampling sampling{.temperature = 2, .eos = kNoEos};
  const Tokens prompt = random_tokens(kLongPrompt, 1);
  const Tokens expected = rig.generate(prompt, 90, sampling);
  const Prompter prompter{joined(prompt, expected), GENERATE(1, 5, 41)};
  tenon_drafter drafter = prompter.drafter();
  tenon_sequence sequence = rig.sequence(kLongPrompt + 90, sampling);
  sequence.drafter = &drafter;
  REQUIRE(rig.engine.generate(sequence, prompt, 90) == TENON_OK);
  CHECK(result_of(sequence) == expected);
  CHECK((drafter.accepted > 45) == (prompter.flaw > 1));
}

TEST_CASE("a stop string inside a run of right drafts ends it there, and it can be resumed") {
  static constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJK";
  Rig rig(kRing, {.rows = 8});
  tenon_sampling sampling{.temperature = 9, .eos = kNoEos};
  const Tokens prompt = random_tokens(50, 1);
  const Tokens expected = rig.generate(prompt, 20, sampling);
  const std::string stop{kLetters[expected[0]], kLetters[expected[1]], kLetters[expected[2]]};
  const tenon_bytes text{stop.data(), stop.size()};
  sampling.stop_strings = &text;
  sampling.stop_string_count = 1;
  sampling.spell = [](const void*, std::int32_t id) { return tenon_bytes{&kLetters[id], 1}; };
  const Prompter prompter{joined(prompt, expected), 1000};
  tenon_drafter drafter = prompter.drafter();
  tenon_sequence sequence = rig.sequence(70, sampling);
  sequence.drafter = &drafter;

  REQUIRE(rig.engine.generate(sequence, prompt, 20) == TENON_OK);
  CHECK(sequence.phase == TENON_STOP_STRING);
  REQUIRE(sequence.length == 53);
  CHECK(drafter.drafted == 7);
  REQUIRE(tenon_resume(&rig.engine, &sequence, 53, 17) == TENON_OK);
  while (tenon_advance(&rig.engine, &sequence, 1) == TENON_OK) continue;
  CHECK(Tokens(sequence.tokens, sequence.tokens + sequence.length) == prompter.script);
}

TEST_CASE("a drafter without a limit goes on while it is right") {
  Rig rig(kRing, {.rows = 4});
  Rig draft(kRing);
  tenon_drafter drafter = tenon_model_drafter(&draft.engine);
  drafter.most = INT32_MAX;
  tenon_sequence sequence = rig.sequence(201, {.eos = kNoEos});
  sequence.drafter = &drafter;
  REQUIRE(rig.engine.generate(sequence, Tokens{1}, 200) == TENON_OK);
  CHECK(drafter.accepted == 150);
}

TEST_CASE("beams on a reused prefix have the scores of an empty cache, with sinks, bytes and rows") {
  Rig rig(GENERATE(kRing, kSliding, kMixed), {.rows = 3});
  const Tokens first = random_tokens(kLongPrompt, 1);
  const Tokens prompt = joined({first.begin(), first.end() - 2}, Tokens{(first[kLongPrompt - 2] + 1) % 9});
  tenon_sequence sequence = rig.sequence(kLongPrompt + 40, {.no_repeat_ngram_size = 2, .eos = kNoEos});
  tenon_beams beams = rig.beams(sequence, 3);
  beams.length_penalty = 0;
  REQUIRE(rig.engine.search(sequence, first, 5, beams) == TENON_OK);
  REQUIRE(rig.engine.start(sequence, prompt, 40) == TENON_OK);
  CHECK(sequence.fed == kLongPrompt - 2);
  while (tenon_search(&rig.engine, &sequence, &beams) == TENON_OK) continue;
  REQUIRE(beams.found == 3);
  for (const tenon_hypothesis& result : hypotheses(beams)) {
    CHECK(std::abs((result.score / rig.cold_score(prompt, result.tokens)) - 1) < 1e-5);
  }
}

TEST_CASE("a state that holds as many tokens of another text is neither reused nor fed") {
  Rig rig(GENERATE(kRing, kSeq2Seq));
  const Tokens prompt = random_tokens(6, 1);
  const tenon_sampling sampling{.temperature = 1, .eos = kNoEos};
  const Tokens expected = rig.generate(prompt, 20, sampling);
  tenon_sequence mine = rig.sequence(26, sampling);
  tenon_sequence other = rig.sequence(26, sampling);
  mine.state = rig.new_state();
  SECTION("in the same state") { other.state = mine.state; }
  SECTION("in another state") { other.state = rig.new_state(); }
  REQUIRE(rig.engine.generate(mine, prompt, 1) == TENON_OK);
  REQUIRE(rig.engine.generate(other, random_tokens(6, 2), 1) == TENON_OK);
  mine.state = other.state;

  tenon_sequence resumed = mine;
  REQUIRE(tenon_resume(&rig.engine, &resumed, 7, 1) == TENON_OK);
  CHECK(tenon_advance(&rig.engine, &resumed, 1) == TENON_MOVED_STATE);
  REQUIRE(rig.engine.start(mine, prompt, 20) == TENON_OK);
  CHECK(mine.fed == 0);
  while (tenon_advance(&rig.engine, &mine, 1) == TENON_OK) continue;
  CHECK(result_of(mine) == expected);
}

TEST_CASE("a new sequence reuses the tokens that it is told a forked state holds") {
  Rig rig(kRing);
  const Tokens prompt = random_tokens(9, 1);
  rig.cold_logits(prompt);
  tenon_sequence sequence = rig.sequence(20);
  sequence.state = rig.new_state();
  sequence.fed = static_cast<std::int32_t>(std::ranges::copy(prompt, sequence.tokens).out - sequence.tokens);
  REQUIRE(rig.engine.start(sequence, prompt, 11) == TENON_OK);
  CHECK(sequence.fed == 8);
  while (tenon_advance(&rig.engine, &sequence, 1) == TENON_OK) continue;
  CHECK(result_of(sequence) == rig.generate(prompt, 11));
}

}  // namespace
}  // namespace tenon::test
