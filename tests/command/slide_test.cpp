#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>
#include <random>

#include "tests/support/support.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr std::ptrdiff_t kWidth = 66;
constexpr std::ptrdiff_t kContext = 300;
constexpr std::ptrdiff_t kSinks = 3;

std::vector<float> outputs_of(const std::vector<float>& rows, const std::vector<std::string>& flags) {
  std::vector<std::string> arguments{source_path("tests/command/sliding.cpp"), "--random-weights", "1"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return evaluate(arguments, {{"samples", {{std::ssize(rows) / kWidth, kWidth}, rows}}})
      .begin()
      ->second.values;
}

TEST_CASE("a sliding context equals a cold run on its sinks and its latest tokens") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<float> rows(10 * kContext * kWidth);
  for (float& value : rows) value = std::normal_distribution<float>()(random);
  const std::vector<float> slid = outputs_of(rows, {"--slide=3", "--chunk", "77"});
  CHECK(outputs_of(rows, {"--slide=3", "--chunk", "1", "--threads", "2"}) == slid);
  for (const std::ptrdiff_t length :
       {2L, kContext - 2, kContext, kContext + 1, kContext + 500, 10 * kContext}) {
    CAPTURE(length);
    std::vector<float> kept(rows.begin(), rows.begin() + (length * kWidth));
    const std::ptrdiff_t dropped = std::max(length - kContext, 0L);
    if (dropped > 0)
      kept.erase(kept.begin() + (kSinks * kWidth), kept.begin() + ((kSinks + dropped) * kWidth));
    const std::vector<float> cold = outputs_of(kept, {});
    CHECK(relative_error(std::span(slid).subspan((length - 1) * kWidth, kWidth),
                         std::span(cold).last(kWidth)) <= kExactTolerance);
  }
}

TEST_CASE("local and global layers slide as the interpreter says, with each kind of cache") {
  const auto [flag, tolerance] =
      GENERATE(std::pair{"--precision=exact", "1e-4"}, std::pair{"--int8-cache", "0.03"});
  require_tenon({"verify", source_path("tests/runtime/banded.cpp"), "--random-weights", "1", "--context",
                 "16", "--slide", flag, "--tokens", "1200", "--chunk", "7", "--tolerance", tolerance});
}

TEST_CASE("a model whose positions are part of its values is refused the slide") {
  const ScratchFolder folder;
  const auto [model, reason] =
      GENERATE(std::pair{"tests/oracles/fixtures/gpt2_prefixed_untied", "learned positions"},
               std::pair{"models/seq2seq512.cpp", "do more than rotate"});
  const Outcome outcome =
      run_tenon({"gen", source_path(model), "--no-weights", "-o", folder.path(), "--slide"});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(reason));
}

}  // namespace
}  // namespace tenon::test
