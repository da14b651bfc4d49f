#include <catch2/generators/catch_generators.hpp>
#include <numeric>
#include <string_view>

#include "tests/decoding/rig.h"

namespace tenon::test {
namespace {

constexpr int kVocabulary = WIDE_LM_LOGITS_WIDTH;
constexpr float kInfinity = HUGE_VALF;

std::vector<float> random_logits(float spread, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, spread);
  std::vector<float> logits(kVocabulary);
  for (float& logit : logits) logit = normal(random);
  return logits;
}

/// The filters by their definitions, with a sort and in double precision.
std::vector<double> by_sorting(const std::vector<float>& logits, const tenon_sampling& sampling) {
  std::vector<float> sorted = logits;
  std::ranges::sort(sorted, std::greater());
  const auto weight = [&](double logit) { return std::exp((logit - sorted[0]) / sampling.temperature); };
  const auto mass_from = [&](float cut) {
    double sum = 0;
    for (const float logit : sorted) sum += logit >= cut ? weight(logit) : 0;
    return sum;
  };
  const float kth = sorted[(sampling.top_k > 0 ? sampling.top_k : kVocabulary) - 1];
  double wanted = sampling.top_p > 0 ? sampling.top_p * mass_from(kth) : HUGE_VAL;
  float cut = sorted[0];
  for (const float logit : sorted) {
    if (logit < kth || wanted <= 0 || weight(logit) < sampling.min_p) break;
    cut = logit;
    wanted -= weight(logit);
  }
  const double total = mass_from(cut);
  std::vector<double> probabilities;
  probabilities.reserve(logits.size());
  for (const float logit : logits) probabilities.push_back(logit >= cut ? weight(logit) / total : 0);
  return probabilities;
}

/// Chooses from rows of the test's own.
struct Chooser {
  Rig rig{kWide};
  tenon_sequence sequence = rig.sequence(2);

  void start(const tenon_sampling& sampling) {
    sequence.sampling = sampling;
    if (rig.engine.start(sequence, Tokens{0}, 1) != TENON_OK) FAIL("the settings were refused");
  }

  /// -1 if there is no token.
  std::int32_t choose(std::vector<float> logits, const tenon_sampling& sampling) {
    start(sampling);
    return tenon_choose(&rig.engine, &sequence, logits.data()) == TENON_OK ? sequence.tokens[1] : -1;
  }
};

TEST_CASE("the filters keep what a sort keeps, in rows that are flat, peaked, tied, ordered or masked") {
  const int shape = GENERATE(0, 1, 2, 3, 4, 5, 6);
  std::vector<float> logits = random_logits(shape == 1 ? 6 : 1, shape);
  for (int id = 0; id < kVocabulary; ++id) {
    if (shape == 2) logits[id] = std::round(logits[id] * 2);
    if (shape == 3) logits[id] = 7;
    if (shape == 4 && id % 300 != 299) logits[id] = id % 2 == 0 ? -kInfinity : -3e38F;
  }
  if (shape == 5) std::ranges::sort(logits);
  if (shape == 6) std::ranges::sort(logits, std::greater());

  Chooser chooser;
  for (const tenon_sampling& sampling :
       std::vector<tenon_sampling>{{.temperature = 0.7F},
                                   {.temperature = 1, .top_k = 50},
                                   {.temperature = 1e7F, .top_k = 2},
                                   {.temperature = 1, .top_k = 4000},
                                   {.temperature = 1, .top_p = 0.9F},
                                   {.temperature = 1, .top_p = 1e-9F},
                                   {.temperature = 2, .min_p = 0.3F},
                                   {.temperature = 1.5F, .top_k = 700, .top_p = 0.6F, .min_p = 0.01F}}) {
    CAPTURE(shape, sampling.temperature, sampling.top_k, sampling.top_p);
    const std::vector<double> expected = by_sorting(logits, sampling);
    std::vector<float> row = logits;
    chooser.start(sampling);
    REQUIRE(tenon_probabilities(&chooser.rig.engine, &chooser.sequence, row.data()) == TENON_OK);
    double distance = 0;
    for (int id = 0; id < kVocabulary; ++id) distance += std::abs(row[id] - expected[id]);
    CHECK(distance < 1e-5);
  }
}

TEST_CASE("tokens come as often as their probabilities say, and report those") {
  constexpr int kDraws = 20'000;
  constexpr int kEvents = 97;  // An id's remainder tells apart neighbours, and blocks of 64 and 4096.
  tenon_sampling sampling = GENERATE(tenon_sampling{.temperature = 1.2F},
                                     tenon_sampling{.temperature = 2, .top_k = 60, .top_p = 0.8F});
  std::vector<float> logits = random_logits(3, 1);
  logits.front() = logits.back() = logits[4095] = logits[4096] = 10;
  const std::vector<double> expected = by_sorting(logits, sampling);
  std::vector<double> probabilities(kEvents);
  for (int id = 0; id < kVocabulary; ++id) probabilities[id % kEvents] += expected[id];

  Chooser chooser;
  float reported = 0;
  chooser.sequence.log_probabilities = &reported;
  std::vector<int> counts(kEvents);
  double worst = 0;
  for (sampling.seed = 0; sampling.seed < kDraws; ++sampling.seed) {
    const std::int32_t token = chooser.choose(logits, sampling);
    ++counts.at(token % kEvents);
    worst = std::max(worst, std::abs(reported - std::log(expected[token])));
  }
  CHECK(surprise(counts, probabilities, kDraws) < 4);
  CHECK(worst < 1e-4);
}

TEST_CASE("the draws of one sequence are independent, and a seed repeats them") {
  constexpr int kDraws = 4000;
  Rig rig(kRing);
  const auto four_even = [](void*, const std::int32_t*, std::int32_t, float* scores) {
    for (int id = 0; id < SMALL_LM_LOGITS_WIDTH; ++id) scores[id] = id < 4 ? 0 : -kInfinity;
  };
  tenon_sampling sampling{.mask = four_even, .temperature = 1, .seed = 5, .eos = kNoEos};
  const Tokens tokens = rig.generate({1}, kDraws, sampling);
  std::vector<int> pairs(16);
  for (int index = 0; index < kDraws; index += 2) ++pairs.at((tokens[index] * 4) + tokens[index + 1]);
  CHECK(surprise(pairs, std::vector(16, 1.0 / 16), kDraws / 2) < 4);

  const Tokens start(tokens.begin(), tokens.begin() + 40);
  CHECK(rig.generate({1}, 40, sampling) == start);
  sampling.seed += std::uint64_t{1} << 40;
  CHECK(rig.generate({1}, 40, sampling) != start);
}

TEST_CASE("temperatures of 0 and 1e-30 take the first of the best tokens") {
  Chooser chooser;
  std::vector<float> logits = random_logits(1, 2);
  logits[77] = logits[5000] = 9;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CHECK(chooser.choose(logits, {.temperature = seed % 2 == 0 ? 0 : 1e-30F, .seed = seed}) == 77);
  }
}

TEST_CASE("the highest temperature draws no banned token") {
  Chooser chooser;
  std::vector<float> logits(kVocabulary, -kInfinity);
  logits[77] = 1;
  CHECK(chooser.choose(logits, {.temperature = __FLT_MAX__}) == 77);
}

TEST_CASE("logits that are all banned, or hold a NaN or infinity, give a status and no token") {
  Chooser chooser;
  const tenon_sampling sampling = GENERATE(tenon_sampling{}, tenon_sampling{.temperature = 1, .top_k = 5});
  const float value = GENERATE(-kInfinity, kInfinity, NAN);
  std::vector<float> logits(kVocabulary, value < 0 ? value : 1);
  logits.back() = value;
  CHECK(chooser.choose(logits, sampling) == -1);
  CHECK(chooser.sequence.phase == TENON_STOP_ERROR);
  CHECK(chooser.sequence.status == TENON_NOT_FINITE);
  CHECK(chooser.sequence.length == 1);
}

TEST_CASE("a token that the declaration suppresses is never drawn") {
  Chooser chooser;
  const Tokens suppressed{3};
  chooser.rig.engine.decoder.suppress = ids(suppressed);
  std::vector<float> logits(kVocabulary);
  logits[3] = 300;
  logits[8] = 100;
  CHECK(chooser.choose(logits, {.temperature = 1}) == 8);
  const tenon_filters filters{.temperature = 1};
  std::int32_t token = 0;
  CHECK(tenon_draw(&chooser.rig.engine, &filters, 0, logits.data(), &token) == TENON_OK);
  CHECK(token == 8);
}

TEST_CASE("a bare draw gives the token that a sequence gets at that position") {
  Chooser chooser;
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::vector<float> logits = random_logits(1, seed);
    const std::int32_t expected = chooser.choose(logits, {.temperature = 2, .top_p = 0.5F, .seed = seed});
    const tenon_filters filters{.temperature = 2, .top_p = 0.5F, .seed = seed};
    std::int32_t token = -1;
    CHECK(tenon_draw(&chooser.rig.engine, &filters, 1, logits.data(), &token) == TENON_OK);
    CHECK(token == expected);
  }
}

TEST_CASE("a stop string ends a sequence at the token that completes it, wherever the tokens are cut") {
  static constexpr std::string_view kPieces[] = {"a", "", "E", "ND", "DEN", "xENDx", "N", "\xc3", "\xa9!"};
  const std::vector<tenon_bytes> stops{{"END", 3}, {"\xc3\xa9", 2}};
  const auto [prompt, script, length] = GENERATE(table<Tokens, Tokens, int>({
      {{0}, {2, 3, 0}, 2},
      {{0}, {0, 5, 0}, 2},
      {{0}, {2, 1, 6, 1, 4, 0}, 5},
      {{0}, {4, 4, 0}, 2},
      {{0}, {7, 8, 0}, 2},
      {{2}, {3, 0}, 1},
      {{5}, {1, 0, 3, 2}, 0},
      {{6}, {4, 0}, 0},
  }));
  std::vector<tenon_forced> forced;
  for (const std::int32_t id : script) forced.push_back({static_cast<std::int32_t>(forced.size()) + 1, id});
  Rig rig(kRing);
  tenon_sequence sequence = rig.sequence(9, {.forced = forced.data(),
                                             .forced_count = ids(script).count,
                                             .eos = kNoEos,
                                             .stop_strings = stops.data(),
                                             .stop_string_count = 2,
                                             .spell = [](const void*, std::int32_t id) {
                                               return tenon_bytes{kPieces[id].data(), kPieces[id].size()};
                                             }});
  REQUIRE(rig.engine.generate(sequence, prompt, ids(script).count) == TENON_OK);
  CHECK(sequence.phase == (length > 0 ? TENON_STOP_STRING : TENON_STOP_LENGTH));
  CHECK(result_of(sequence) == Tokens(script.begin(), length > 0 ? script.begin() + length : script.end()));
}

TEST_CASE("settings that are out of range are refused before anything runs") {
  Rig rig(kRing);
  const tenon_ids no_words{&kNoId, 0};
  const tenon_bytes text{"x", 1};
  for (const tenon_sampling& sampling :
       std::vector<tenon_sampling>{{.repetition_penalty = -1},
                                   {.no_repeat_ngram_size = -1},
                                   {.bad_word_count = 1},
                                   {.bad_words = &no_words, .bad_word_count = 1},
                                   {.min_length = -1},
                                   {.suppress = {nullptr, 2}},
                                   {.temperature = -1},
                                   {.temperature = NAN},
                                   {.temperature = kInfinity},
                                   {.top_k = -1},
                                   {.top_p = 1.5F},
                                   {.min_p = 1.5F},
                                   {.stop_strings = &text, .stop_string_count = 1}}) {
    tenon_sequence sequence = rig.sequence(9, sampling);
    CHECK(rig.engine.start(sequence, Tokens{1}, 3) == TENON_BAD_SETTING);
    CHECK(sequence.phase == TENON_IDLE);
  }
  const tenon_forced forced{1, SMALL_LM_LOGITS_WIDTH};
  tenon_sequence sequence = rig.sequence(9, {.forced = &forced, .forced_count = 1});
  CHECK(rig.engine.start(sequence, Tokens{1}, 3) == TENON_BAD_TOKEN);
}

}  // namespace
}  // namespace tenon::test
