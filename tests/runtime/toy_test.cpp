#include "generated/toy.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_vector.hpp>
#include <map>
#include <regex>

#include "tests/runtime/machine.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

constexpr Generated kToy{toy_needs, toy_init, toy_step, TOY_WEIGHTS_PATH, TOY_LOGITS_WIDTH};

/// The latest rows of each tap. Scores and weights keep only the columns of the keys that are there.
struct Taps {
  static void record(void* listener, const tenon_tap* tap) {
    const std::string name = tap->name;
    const std::int64_t columns = name.starts_with("attention.") ? tap->position + tap->rows : tap->width;
    std::vector<float>& values = static_cast<Taps*>(listener)->values[name] = {};
    for (int row = 0; row < tap->rows; ++row) {
      values.insert(values.end(), tap->values + (row * tap->stride),
                    tap->values + (row * tap->stride) + columns);
    }
  }
  std::map<std::string, std::vector<float>> values;
};

auto near(const std::vector<float>& expected, float margin = 1e-5F) {
  return Catch::Matchers::Approx(expected).epsilon(0).margin(margin);
}

TEST_CASE("one forward pass of the toy gives every number of its worked example") {
  Machine machine(kToy, 1);
  Taps taps;
  machine.instance.observer = {Taps::record, nullptr, &taps};
  const std::vector<float> logits = machine.feed(std::vector<std::int32_t>{0, 1, 2}, {3});

  CHECK_THAT(taps.values["attention.scores"],
             near({.7071, 0, .7071, 0, .7071, .7071, .7071, .7071, 1.4142}, 5e-5F));
  CHECK_THAT(taps.values["attention.weights"], near({1, 0, 0, .33024, .66976, 0, .24826, .24826, .50349}));
  CHECK_THAT(taps.values["attention"], near({1, 0, .33024, .66976, .75174, .75174}));
  CHECK_THAT(taps.values["hidden"], near({1, 0, 0, 1, 1, 1}));
  CHECK_THAT(logits, near({-1, 2, 0, 1.5, .5, -.5, -1, 0, 2, 1.5, .5, -.5, -2, 2, 2, 3, 1, -1}));
  const std::vector<float> last_row(taps.values["probabilities"].begin() + 12,
                                    taps.values["probabilities"].end());
  CHECK_THAT(last_row, near({.004, .194, .194, .527, .071, .010}, 5e-4F));

  std::int32_t token = 0;
  REQUIRE(toy_greedy(&logits[12], &token) == TENON_OK);
  CHECK(token == 3);
  CHECK(toy_position(&machine.instance) == 3);
  machine.feed({&token, 1}, {1});
  CHECK(toy_position(&machine.instance) == 4);
  CHECK_THAT(taps.values["attention.scores"],
             near({-1.41421, -1.41421, -2.82843, 5.65685}));  // [-2, -2] with each key, over sqrt 2.
}

TEST_CASE("the toy generates the ids 3 and 5") {
  Machine machine(kToy, 1);
  std::array<float, TOY_LOGITS_WIDTH> logits{};
  std::vector<std::int32_t> ids;
  const Generation result = generate(toy::kDecoder, machine.instance, std::vector<std::int32_t>{0, 1, 2}, 10,
                                     logits.data(), [&](std::int32_t id) { ids.push_back(id); });
  CHECK(ids == std::vector<std::int32_t>{3, 5});
  CHECK(result.stop == Stop::eos);
}

TEST_CASE("the toy's image of format version 1 still opens") {
  Generated stored = kToy;
  stored.image = TENON_SOURCE_DIR "/tests/runtime/samples/toy.v1";
  const std::vector<float> logits = Machine(stored, 1).feed(std::vector<std::int32_t>{0}, {1});
  CHECK_THAT(logits, near({-1, 2, 0, 1.5, .5, -.5}));
}

TEST_CASE("the toy is straight-line code: it loops over tokens alone, and calls no kernel") {
  const std::string source = codegen::read_file(source_path("generated/toy.cpp"));
  CHECK_FALSE(std::regex_search(
      source, std::regex(R"(for \((?!int row )|while|for_lanes|reduce_|matmul|attention<)")));
  CHECK(source.contains("for (int row "));
}

}  // namespace
}  // namespace tenon::test
