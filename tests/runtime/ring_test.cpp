#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <numeric>

#include "banded_exact.h"
#include "banded_int4.h"
#include "codegen/interpreter.h"
#include "runtime/state_layout.h"
#include "tests/runtime/banded.h"
#include "tests/runtime/machine.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

constexpr int kVocabulary = BANDED_EXACT_LOGITS_WIDTH;
constexpr Generated kExact{banded_exact_needs, banded_exact_init, banded_exact_step,
                           BANDED_EXACT_WEIGHTS_PATH, kVocabulary};
constexpr Generated kInt4{banded_int4_needs, banded_int4_init, banded_int4_step, BANDED_INT4_WEIGHTS_PATH,
                          kVocabulary};
constexpr auto kGraph = Banded<300>::graph();

// The larger ring has 384 slots.
constexpr int kThreeWraps = (3 * 384) + 50;

std::vector<float> whole_sequence_pass(const std::vector<std::int32_t>& ids) {
  const codegen::Graph graph = codegen::import_graph(kGraph);
  const codegen::RandomWeights weights(1);
  const codegen::Arrays outputs =
      codegen::Interpreter(graph, weights, {{"input_ids", {std::ssize(ids), {ids.begin(), ids.end()}}}})
          .run();
  return {outputs.at("logits").values.begin(), outputs.at("logits").values.end()};
}

TEST_CASE("any split into chunks matches the banded whole-sequence pass through three wraps of the ring") {
  const std::vector<std::int32_t> ids = seeded_ids(kThreeWraps, kVocabulary);
  const std::vector<float> expected = whole_sequence_pass(ids);
  for (const std::vector<int>& sizes :
       {std::vector{1}, {3}, {8}, {19}, {kThreeWraps}, {1, 40, 2, 7, 129, 9}}) {
    CAPTURE(sizes);
    CHECK(relative_error(Machine(kExact, 2).feed(ids, sizes), expected) <= kExactTolerance);
  }
}

TEST_CASE("a 16-bit cache stays within its rounding of that pass through three wraps") {
  require_tenon({"verify", source_path("tests/runtime/banded.cpp"), "--random-weights", "1",
                 "--precision=bf16", "--tokens", std::to_string(kThreeWraps), "--chunk", "19", "--tolerance",
                 "0.02"});
}

TEST_CASE("neither the split into chunks nor the number of threads changes a single bit") {
  const Generated model = GENERATE(kExact, kInt4);
  const std::vector<std::int32_t> ids = seeded_ids(kThreeWraps, kVocabulary);
  const std::vector<float> expected = Machine(model, 1).feed(ids, {1});
  for (const int threads : {1, 2, 5}) {
    for (const std::vector<int>& sizes : {std::vector{1}, {kThreeWraps}, {2, 3, 4, 5, 6, 7, 8, 9, 10, 17}}) {
      CAPTURE(model.image, threads, sizes);
      CHECK(relative_error(Machine(model, threads).feed(ids, sizes), expected) == 0);
    }
  }
}

TEST_CASE("a step gives the last rows that are wanted, and wanting none still feeds the cache") {
  const std::vector<std::int32_t> ids = seeded_ids(60, kVocabulary);
  const std::vector<float> all = Machine(kExact, 2).feed(ids, {60});
  const int wanted = GENERATE(1, 2, 19, 25);
  Machine machine(kExact, 2);
  std::vector<float> logits(static_cast<std::size_t>(wanted) * kVocabulary);
  REQUIRE(banded_exact_step(&machine.instance, ids.data(), 20, 0, nullptr) == TENON_OK);
  REQUIRE(banded_exact::step(machine.instance, std::span(ids).subspan(20), logits) == TENON_OK);
  CHECK(relative_error(logits, std::span(all).last(logits.size())) == 0);
  CHECK(banded_exact_position(&machine.instance) == 60);
}

TEST_CASE("a quantised image of format version 1 still opens") {
  Generated stored = kInt4;
  stored.image = TENON_SOURCE_DIR "/tests/runtime/samples/banded_int4.v1";
  const std::vector<std::int32_t> ids = seeded_ids(20, kVocabulary);
  const std::vector<float> actual = Machine(stored, 1).feed(ids, {20});
  const std::vector<float> expected = whole_sequence_pass(ids);
  // Rounding to 4 bits turns the logits by a small angle; misread weights would make them unrelated.
  const auto dot = [](const auto& a, const auto& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  CHECK(dot(actual, expected) > 0.8 * std::sqrt(dot(actual, actual) * dot(expected, expected)));
}

TEST_CASE("a reset equals a cold start") {
  const std::vector<std::int32_t> ids = seeded_ids(45, kVocabulary);
  Machine used(kInt4, 1);
  used.feed(seeded_ids(500, kVocabulary), {19});
  REQUIRE(banded_int4_reset(&used.instance) == TENON_OK);
  CHECK(relative_error(used.feed(ids, {7}), Machine(kInt4, 1).feed(ids, {7})) == 0);
}

TEST_CASE("rotary positions do not drift on a long stream") {
  // Four layers reach back 2 x (7 + 299) tokens, so after that a repeated text gives repeated logits.
  const std::vector<std::int32_t> text = seeded_ids(700, kVocabulary);
  const std::vector<float> early = whole_sequence_pass(text);
  Machine machine(kExact, 1);
  const std::int64_t start = GENERATE(std::int64_t{1'000'000}, (std::int64_t{1} << 32) - 350);
  // Jumping there leaves keys that are wrong but, after this, finite.
  machine.feed(text, {19});
  static_cast<layout::StateHeader*>(machine.instance.state)->position = start;
  const std::vector<float> late = machine.feed(text, {19});
  constexpr std::size_t kCompared = std::size_t{80} * kVocabulary;
  CHECK(relative_error(std::span(late).last(kCompared), std::span(early).last(kCompared)) <= kExactTolerance);
}

}  // namespace
}  // namespace tenon::test
