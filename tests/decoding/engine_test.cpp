// Batches, reuse, speculation, beams and scoring, each against plain steps from an empty cache.
#include <catch2/generators/catch_generators.hpp>

#include "tests/decoding/rig.h"

namespace tenon::test {
namespace {

tenon_sampling varied(int number) {
  return {.repetition_penalty = number % 3 == 0 ? 1.3F : 0,
          .temperature = number % 2 == 0 ? 0 : 0.5F,
          .top_k = number % 4 == 1 ? 6 : 0,
          .seed = static_cast<std::uint64_t>(number),
          .eos = kNoEos};
}

TEST_CASE("a sequence's tokens do not depend on those that join and leave around it") {
  constexpr int kRequests = 12;
  const Model model = GENERATE(kRing, kSeq2Seq);
  const EngineSize size = GENERATE(EngineSize{3, 3}, EngineSize{8, 11});
  const auto prompt = [](int request) { return random_tokens(1 + (request * 7 % 23), request); };
  const auto source = [](int request) { return random_tokens(2 + request, request + 99); };
  const auto max_tokens = [](int request) { return request * 5 % 19; };

  Rig rig(model, size);
  std::vector<tenon_sequence> slots(3);
  std::vector<tenon_drafter> drafters(3, tenon_lookup_drafter());
  std::vector<int> serving(3);
  for (int slot = 0; slot < 3; ++slot) {
    slots[slot] = rig.sequence(48);
    slots[slot].state = rig.new_state();
    if (slot > 0) slots[slot].drafter = &drafters[slot];
  }
  std::vector<Tokens> results(kRequests, Tokens{kNoId});
  int next = 0;
  do {
    for (int slot = 0; slot < 3; ++slot) {
      tenon_sequence& sequence = slots[slot];
      if (sequence.phase == TENON_RUNNING) continue;
      if (sequence.phase != TENON_IDLE) results[serving[slot]] = result_of(sequence);
      if (next == kRequests) continue;
      sequence.sampling = varied(next);
      rig.encode(sequence.state, source(next));
      REQUIRE(rig.engine.start(sequence, prompt(next), max_tokens(next)) == TENON_OK);
      serving[slot] = next++;
    }
  } while (rig.engine.advance(slots) == TENON_OK);

  Rig alone(model);
  for (int request = 0; request < kRequests; ++request) {
    alone.encode(nullptr, source(request));
    CHECK(results[request] == alone.generate(prompt(request), max_tokens(request), varied(request)));
  }
}

TEST_CASE("a step feeds no more than its budget, and a long prompt does not hold up the others") {
  Rig rig(kRing, {.rows = 2, .budget = 5});
  std::vector slots{rig.sequence(40, varied(0)), rig.sequence(40, varied(0))};
  slots[1].state = rig.new_state();
  REQUIRE(rig.engine.start(slots[0], random_tokens(30, 1), 5) == TENON_OK);
  REQUIRE(rig.engine.start(slots[1], Tokens{1}, 30) == TENON_OK);
  for (int step = 1; step <= 7; ++step) {
    REQUIRE(rig.engine.advance(slots) == TENON_OK);
    CHECK(small_lm::position(rig.instance) == 4 * step);
    CHECK(slots[1].length == 1 + step);
  }
}

TEST_CASE("logits that give no token stop one sequence and leave the batch running") {
  Rig rig(kRing, {.rows = 2});
  const auto spoil = [](void*, const std::int32_t*, std::int32_t length, float* scores) {
    if (length == 3) scores[0] = NAN;
  };
  std::vector slots{rig.sequence(9, {.mask = spoil, .eos = kNoEos}), rig.sequence(9, varied(1))};
  slots[1].state = rig.new_state();
  for (tenon_sequence& slot : slots) REQUIRE(rig.engine.start(slot, Tokens{1}, 8) == TENON_OK);
  while (rig.engine.advance(slots) == TENON_OK) continue;
  CHECK(slots[0].status == TENON_NOT_FINITE);
  CHECK(slots[0].length == 3);
  CHECK(result_of(slots[1]) == rig.generate({1}, 8, varied(1)));
}

TEST_CASE("a new prompt reuses what it shares with the old tokens, unless the ring has lost that") {
  const auto [length, shared, reused] =
      GENERATE(table<int, int, int>({{5, 3, 3}, {5, 0, 0}, {200, 201, 201}, {200, 199, 199}, {200, 10, 0}}));
  Rig rig(kRing);
  tenon_sequence sequence = rig.sequence(300, varied(3));
  REQUIRE(rig.engine.generate(sequence, random_tokens(length, 1), 2) == TENON_OK);
  const Tokens other{(sequence.tokens[shared] + 1) % SMALL_LM_LOGITS_WIDTH, 4};
  const Tokens prompt = joined({sequence.tokens, sequence.tokens + shared}, other);

  REQUIRE(rig.engine.start(sequence, prompt, 20) == TENON_OK);
  CHECK(sequence.fed == reused);
  while (tenon_advance(&rig.engine, &sequence, 1) == TENON_OK) continue;
  CHECK(result_of(sequence) == Rig(kRing).generate(prompt, 20, varied(3)));
}

TEST_CASE("nothing is reused after a new source, or from an array that the prompt has overwritten") {
  Rig rig(kSeq2Seq);
  const Tokens prompt = random_tokens(6, 1);
  tenon_sequence sequence = rig.sequence(20);
  REQUIRE(rig.engine.generate(sequence, prompt, 3) == TENON_OK);
  REQUIRE(rig.engine.start(sequence, prompt, 3) == TENON_OK);
  CHECK(sequence.fed == 5);
  SECTION("source") {
    rig.encode(nullptr, {3, 4});
    CHECK(tenon_advance(&rig.engine, &sequence, 1) == TENON_MOVED_STATE);
    REQUIRE(rig.engine.start(sequence, prompt, 3) == TENON_OK);
  }
  SECTION("array") { REQUIRE(rig.engine.start(sequence, std::span(sequence.tokens, 6), 3) == TENON_OK); }
  CHECK(sequence.fed == 0);
}

TEST_CASE("a small array streams what a large one does") {
  Rig rig(kRing, {.rows = 8});
  const Tokens expected = rig.generate({1}, 120, varied(1));
  tenon_drafter drafter = tenon_lookup_drafter();
  tenon_sequence sequence = rig.sequence(16, varied(1));
  sequence.drafter = &drafter;
  REQUIRE(rig.engine.start(sequence, Tokens{1}, 12) == TENON_OK);
  Tokens stream;
  while (stream.size() < expected.size()) {
    while (tenon_advance(&rig.engine, &sequence, 1) == TENON_OK) continue;
    stream = joined(stream, new_tokens(sequence));
    REQUIRE(tenon_resume(&rig.engine, &sequence, 4, 12) == TENON_OK);
  }
  CHECK(stream == expected);
}

TEST_CASE("drafts change no token, across wraps of the ring and up to the end of the context") {
  const Model model = GENERATE(kRing, kSeq2Seq);
  const bool looks_up = GENERATE(true, false);
  Rig rig(model, {.rows = 8, .budget = 9});
  Rig draft(model, {.rows = 1, .budget = 5});
  tenon_drafter drafter = looks_up ? tenon_lookup_drafter() : tenon_model_drafter(&draft.engine);
  tenon_sequence sequence = rig.sequence(rig.decoder.context == 0 ? 170 : rig.decoder.context + 1);
  sequence.drafter = &drafter;
  for (int number = 0; number < 6; ++number) {
    const Tokens prompt = random_tokens(20 - number, 1);
    sequence.sampling = varied(number);
    REQUIRE(rig.engine.generate(sequence, prompt, 150) == TENON_OK);
    CHECK(sequence.phase == (rig.decoder.context == 0 ? TENON_STOP_LENGTH : TENON_STOP_CONTEXT));
    CHECK(result_of(sequence) == Rig(model).generate(prompt, 150, varied(number)));
  }
  CHECK(drafter.accepted > 10);
  CHECK(drafter.accepted < drafter.drafted);
}

TEST_CASE("a model that drafts for itself is right every time, also after a new prompt") {
  Rig rig(kRing, {.rows = 8});
  Rig draft(kRing);
  tenon_drafter drafter = tenon_model_drafter(&draft.engine);
  tenon_sequence sequence = rig.sequence(200, {.eos = kNoEos});
  sequence.drafter = &drafter;
  for (const int seed : {1, 2, 2})
    REQUIRE(rig.engine.generate(sequence, random_tokens(9, seed), 100) == TENON_OK);
  CHECK(drafter.accepted == drafter.drafted);
  CHECK(drafter.accepted > 200);
}

TEST_CASE("a draft model must have its own state and memory") {
  Rig rig(kRing, {.rows = 8});
  Rig draft(kRing);
  tenon_drafter drafter = tenon_model_drafter(&draft.engine);
  tenon_sequence sequence = rig.sequence(9);
  sequence.drafter = &drafter;
  tenon_status expected = TENON_REPEATED_STATE;
  SECTION("the engine's state") { draft.engine.instance = &rig.instance; }
  SECTION("the sequence's state") {
    sequence.state = draft.instance.state;
    expected = TENON_MOVED_STATE;
  }
  SECTION("the engine's memory") {
    draft.engine.memory = rig.engine.memory;
    expected = TENON_BAD_SETTING;
  }
  CHECK(rig.engine.generate(sequence, Tokens{1}, 8) == expected);
}

TEST_CASE("the token after a draft has the model's own distribution") {
  constexpr int kDraws = 3000;
  const Tokens prompt{1, 7, 30};
  Rig rig(kRing, {.rows = 8});
  std::vector<double> expected(SMALL_LM_LOGITS_WIDTH);
  const std::vector<float> first_row = rig.cold_logits(prompt).back();
  for (int first = 0; first < SMALL_LM_LOGITS_WIDTH; ++first) {
    const std::vector<float> row = rig.cold_logits(joined(prompt, Tokens{first})).back();
    for (int second = 0; second < SMALL_LM_LOGITS_WIDTH; ++second) {
      expected[second] += std::exp(log_softmax_at(first_row, first) + log_softmax_at(row, second));
    }
  }
  Rig draft(kRing);
  std::vector<int> counts(SMALL_LM_LOGITS_WIDTH);
  std::int64_t accepted = 0;
  tenon_sequence sequence = rig.sequence(5, {.temperature = 1, .eos = kNoEos});
  for (; sequence.sampling.seed < kDraws; ++sequence.sampling.seed) {
    tenon_drafter drafter = tenon_model_drafter(&draft.engine);
    sequence.drafter = &drafter;
    if (rig.engine.generate(sequence, prompt, 2) == TENON_OK) ++counts[sequence.tokens[4]];
    accepted += drafter.accepted;
  }
  CHECK(accepted > kDraws / 20);
  CHECK(surprise(counts, expected, kDraws) < 4);
}

TEST_CASE("lookup backs off while its guesses fail, and takes whole runs of a quotation") {
  const Tokens text = random_tokens(400, 3);
  const bool quotes = GENERATE(true, false);
  Tokens script = joined(text, text);
  // Each pair has stood before, and is never followed by what came last time.
  for (int index = 400; !quotes && index < 800; ++index)
    script[index] = index % 3 < 2 ? 0 : 1 + (index / 3 % 36);
  const auto follow = [](void* wanted, const std::int32_t*, std::int32_t length, float* scores) {
    scores[static_cast<std::int32_t*>(wanted)[length]] = 1000;
  };
  Rig rig(kRing, {.rows = 8});
  tenon_drafter drafter = tenon_lookup_drafter();
  tenon_sequence sequence = rig.sequence(800, {.mask = follow, .masker = script.data(), .eos = kNoEos});
  sequence.drafter = &drafter;
  REQUIRE(rig.engine.generate(sequence, text, 400) == TENON_OK);
  REQUIRE(joined(text, new_tokens(sequence)) == script);
  // In steps, of which a further row costs a tenth.
  const double cost =
      static_cast<double>(400 - drafter.accepted) + (0.1 * static_cast<double>(drafter.drafted));
  CHECK(cost < (quotes ? 0.3 : 1.03) * 400);
}

TEST_CASE("each result of a beam search has the score that it gets from an empty cache") {
  const Model model = GENERATE(kRing, kSeq2Seq);
  const int width = GENERATE(1, 3, 40);
  const Tokens prompt = random_tokens(GENERATE(1, 37), 4);
  Rig rig(model, {.rows = width, .budget = width + 2});
  tenon_sequence sequence = rig.sequence(ids(prompt).count + 90, {.no_repeat_ngram_size = 3, .eos = kNoEos});
  tenon_beams beams = rig.beams(sequence, width);
  beams.length_penalty = 0.5F;
  REQUIRE(rig.engine.search(sequence, random_tokens(5, 9), 4, beams) == TENON_OK);  // It must leave no trace.
  REQUIRE(rig.engine.search(sequence, prompt, 90, beams) == TENON_OK);
  CHECK(sequence.phase == (rig.decoder.context == 0 ? TENON_STOP_LENGTH : TENON_STOP_CONTEXT));
  REQUIRE(beams.found == width);

  for (const tenon_hypothesis& result : hypotheses(beams)) {
    const double sum = rig.cold_score(prompt, result.tokens);
    CHECK(std::abs((result.score * std::sqrt(result.tokens.count) / sum) - 1) < 1e-5);
  }
  if (width == 1) CHECK(result_of(sequence) == rig.generate(prompt, 90, sequence.sampling));
}

TEST_CASE("beams refuse what they cannot honour") {
  Rig rig(kRing, {.rows = 3});
  tenon_sequence sequence = rig.sequence(9);
  tenon_beams beams = rig.beams(sequence, 3);
  tenon_status expected = TENON_NOT_WITH_BEAMS;
  SECTION("sampling") { sequence.sampling.temperature = 1; }
  SECTION("a lean decoder") { rig.engine.decoder = small_lm_lean_decoder(); }
  SECTION("short memory") {
    --beams.bytes;
    expected = TENON_SHORT_MEMORY;
  }
  SECTION("too few rows") {
    rig.engine.rows = 2;
    expected = TENON_TOO_FEW_ROWS;
  }
  SECTION("a NaN from the mask") {
    sequence.sampling.mask = [](void*, const std::int32_t*, std::int32_t, float* scores) { scores[5] = NAN; };
    expected = TENON_NOT_FINITE;
  }
  CHECK(rig.engine.search(sequence, Tokens{1}, 8, beams) == expected);
}

TEST_CASE("scoring gives the log-probabilities and logits of one whole pass, a few rows at a time") {
  const Tokens text = random_tokens(45, 5);
  Rig rig(GENERATE(kRing, kSeq2Seq, kWide), {.rows = 3, .budget = 7});
  const auto rows = rig.cold_logits(text);
  REQUIRE(rig.decoder.rewind(&rig.instance, 0) == TENON_OK);
  const auto error = [&](float actual, int row) {
    return std::abs(actual - log_softmax_at(rows[row], text[row + 1]));
  };

  SECTION("all") {
    std::vector<float> scores(44);
    REQUIRE(rig.engine.score(text, scores) == TENON_OK);
    for (int row = 0; row < 44; ++row) CHECK(error(scores[row], row) < 1e-5);
  }
  SECTION("chosen") {
    const Tokens chosen{0, 2, 3, 4, 5, 6, 30, 44};
    std::vector<float> scores(7);
    std::vector<float> seen;
    tenon_scoring scoring{ids(text), ids(chosen), scores.data(),
                          [](void* into, std::int32_t, const float* logits) {
                            static_cast<std::vector<float>*>(into)->push_back(logits[9]);
                          },
                          &seen};
    while (tenon_score(&rig.engine, &scoring) == TENON_OK) continue;
    REQUIRE(seen.size() == chosen.size());
    for (int place = 0; place < 8; ++place) CHECK(seen[place] == rows[chosen[place]][9]);
    for (int place = 0; place < 7; ++place) CHECK(error(scores[place], chosen[place]) < 1e-5);
  }
}

TEST_CASE("bad arguments get a status and feed nothing") {
  Rig rig(kSeq2Seq);
  Engine& engine = rig.engine;
  tenon_sequence sequence = rig.sequence(48);
  std::vector<float> scores(99);
  CHECK(tenon_start(nullptr, &sequence, &kNoId, 1, 1) == TENON_NULL_POINTER);
  CHECK(tenon_advance(&engine, &sequence, 1) == TENON_NOT_RUNNING);
  CHECK(engine.start(sequence, Tokens{}, 1) == TENON_TOO_SHORT);
  CHECK(engine.start(sequence, Tokens{37}, 1) == TENON_BAD_TOKEN);
  CHECK(engine.start(sequence, Tokens(48), 1) == TENON_CONTEXT_FULL);
  CHECK(engine.score(Tokens(48), scores) == TENON_CONTEXT_FULL);
  CHECK(engine.score(Tokens{1, 2, 37}, scores) == TENON_BAD_TOKEN);
  CHECK(engine.start(sequence, Tokens{1}, INT32_MAX) == TENON_OK);

  std::vector two{sequence, sequence};
  CHECK(engine.advance(two) == TENON_TOO_FEW_ROWS);
  const Rig other(kWide);
  Rig roomy(kSeq2Seq, {.rows = 2});
  tenon_drafter drafter = tenon_model_drafter(&other.engine);
  CHECK(roomy.engine.advance(two) == TENON_REPEATED_STATE);
  sequence.drafter = &drafter;
  CHECK(tenon_advance(&roomy.engine, &sequence, 1) == TENON_OTHER_VOCABULARY);

  --sequence.capacity;
  CHECK(engine.start(sequence, Tokens{1}, INT32_MAX) == TENON_SHORT_MEMORY);
  --engine.bytes;
  CHECK(tenon_advance(&engine, &sequence, 1) == TENON_SHORT_MEMORY);
  engine.memory = static_cast<char*>(engine.memory) + 4;
  CHECK(tenon_advance(&engine, &sequence, 1) == TENON_MISALIGNED);
  engine.budget = 0;
  CHECK(tenon_advance(&engine, &sequence, 1) == TENON_BAD_SETTING);
  CHECK(small_mt::position(rig.instance) == 0);
}

}  // namespace
}  // namespace tenon::test
