#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "codegen/files.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

TEST_CASE("every op agrees with the interpreter, tap by tap") {
  const std::string chunk = GENERATE("1", "37");
  const nlohmann::json result =
      require_tenon({"verify", source_path("tests/command/every_op.cpp"), "--random-weights", "1", "--tokens",
                     "37", "--chunk", chunk, "--json"})
          .json();
  std::vector<std::string> names;
  for (const nlohmann::json& value : result["values"]) {
    names.push_back(value["name"]);
    CHECK(value["error"] <= kExactTolerance);
  }
  CHECK(names == std::vector<std::string>{"memory.0", "hidden.0", "hidden.1", "logits"});
}

TEST_CASE("graphs that take rare paths through the generator agree with the interpreter") {
  require_tenon({"verify", source_path("tests/command/corners.cpp"), "--random-weights", "1"});
  require_tenon({"verify", source_path("tests/command/prepared.cpp"), "--random-weights", "1"});
}

TEST_CASE("straight-line attention keeps to its window as its ring wraps") {
  require_tenon({"verify", "toy", "--tokens", "24", "--chunk", GENERATE("1", "3", "24")});
}

TEST_CASE("rounding explains the errors of a quantised product, and allows not much more") {
  const nlohmann::json value =
      require_tenon({"verify", source_path("tests/runtime/width_96.cpp"), "-D", "FORMAT=int8",
                     "--random-weights", "1", "--by-rounding", "--json"})
          .json()["values"][0];
  CHECK(value["error"] > 0.005);
  CHECK(value["tolerance"] < 0.05);
}

TEST_CASE("a computed matrix that is not finite is refused before it is quantised") {
  const ScratchFolder folder;
  codegen::write_file(folder / "roots.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto roots(Scope p) { return contract(input<seq<2>, model<200>>(p, "x"), sqrt(parameter<ff<3>, model<200>>(p / "w"))); }
constexpr auto graph = encoder_of<roots>({.precision = Precision::int8});)");
  const Outcome outcome =
      run_tenon({"gen", folder / "roots.cpp", "--random-weights", "1", "-o", folder / "out"});
  CHECK(outcome.exit_code == 2);
  CHECK(outcome.err.find("holds NaN") != std::string::npos);
}

TEST_CASE("an angle that is not only turned keeps growing on a long stream") {
  const ScratchFolder folder;
  codegen::write_file(folder / "decay.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto decay(Scope p) { return input<seq<8>, part<1>>(p, "x") + exp(angle<seq<8>>(constant<part<1>>(p, {-1e-4}))); }
constexpr auto graph = decoder_of<decay>();)");
  constexpr int kTokens = 40'000;
  const Tensors outputs =
      evaluate({folder / "decay.cpp"}, {{"x", {{kTokens, 1}, std::vector<float>(kTokens)}}});
  CHECK(std::abs(outputs.at("logits").values.back() - std::exp(-1e-4 * (kTokens - 1))) < 1e-6);
}

TEST_CASE("no minimum or maximum hides a NaN") {
  const std::string target = GENERATE("native", "scalar");
  std::vector<float> values(std::size_t{3} * 67, 0.5F);
  values[67 + 5] = NAN;
  const Tensors outputs =
      evaluate({source_path("tests/command/not_finite.cpp"), "--target", target}, {{"x", {{3, 67}, values}}});
  REQUIRE(outputs.size() == 6);
  for (const auto& [name, output] : outputs) {
    CAPTURE(target, name);
    CHECK(std::ranges::count(output.values, 0.0F) == 1);
  }
}

TEST_CASE("a decoder that prepares a value without input is still a plain decoder") {
  const Outcome outcome = require_tenon({"run", source_path("tests/command/prepared.cpp"), "--random-weights",
                                         "1", "--ids", "1,2", "--max-tokens", "3", "--json"});
  CHECK(outcome.json()["ids"].size() == 3);
}

TEST_CASE("verify names the first tap that differs from a dump") {
  const ScratchFolder folder;
  Tensors dump{{"input_ids", {{1, 3}, {0, 1, 2}}},
               {"attention", {{1, 3, 2}, {1, 0, .33024, .66976, .75174, .75174}}},
               {"hidden.0", {{1, 3, 2}, {1, 0, 0, 1, 1, 1}}},
               {"logits", {{1, 3, 6}, {-1, 2, 0, 1.5, .5, -.5, -1, 0, 2, 1.5, .5, -.5, -2, 2, 2, 3, 1, -1}}}};
  const auto verify = [&] {
    codegen::write_safetensors(folder / "dump", dump);
    return run_tenon({"verify", "toy", "--against", folder / "dump", "--json"});
  };
  CHECK(verify().exit_code == 0);
  dump["logits"].values[3] += 0.01F;
  dump["hidden.0"].values[5] += 0.01F;
  const Outcome outcome = verify();
  CHECK(outcome.exit_code == 1);
  CHECK(outcome.json()["first_difference"] == "hidden.0");
  dump["hiden.0"] = dump["hidden.0"];
  CHECK(verify().exit_code == 2);
}

}  // namespace
}  // namespace tenon::test
