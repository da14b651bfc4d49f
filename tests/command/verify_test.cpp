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
  const nlohmann::json value = require_tenon({"verify", source_path("tests/runtime/width_96.cpp"), "-D",
                                              "FORMAT=int8", "--random-weights", "1", "--json"})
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
  CHECK(outcome.err.contains("holds NaN"));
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
  dump["hidden.9"] = dump["hidden.0"];
  CHECK(verify().err.contains("hidden.9, but the model has no such tap"));
  dump.erase("hidden.9");
  dump["hiden.0"] = dump["hidden.0"];
  CHECK(verify().exit_code == 2);
  codegen::write_safetensors(folder / "inputs", {{"input_ids", dump["input_ids"]}});
  CHECK(run_tenon({"verify", "toy", "--inputs", folder / "inputs", "--against", folder / "dump"}).exit_code ==
        2);
}

TEST_CASE("score measures the divergence that one parameter's own precision causes") {
  const ScratchFolder folder;
  codegen::write_file(folder / "head.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto net(Scope p) {
  const auto x = Embedding<vocab<80>, model<96>>(p / "embedding")(tokens<seq<8>>(p));
  return linear(x, Linear<model<96>, vocab<80>, Precision::int4>(p / "head"));
}
constexpr auto graph = decoder_of<net>();)");
  codegen::write_file(folder / "ids", "1 2 3 4 5");
  CHECK(require_tenon(
            {"score", folder / "head.cpp", "--random-weights", "1", "--ids-file", folder / "ids", "--json"})
            .json()["kl"] > 0);
}

TEST_CASE("a mistake that is smaller than rounding shows in any sequence of a dump, which eval takes too") {
  const ScratchFolder folder;
  codegen::write_file(folder / "sum.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto total(Scope p) {
  return contract(tap("seen", input<seq<1>, model<100>>(p, "x")), 1 + 0 * parameter<ff<1>, model<100>>(p / "w"));
}
constexpr auto graph = encoder_of<total>({.precision = Precision::int8});)");
  std::vector<float> x(200, 1);
  std::fill_n(x.begin(), 100, 2);
  Tensors dump{{"x", {{2, 1, 100}, x}}, {"seen.0", {{2, 1, 100}, x}}, {"output", {{2, 1, 1}, {200, 100}}}};
  const auto verify = [&] {
    codegen::write_safetensors(folder / "dump", dump);
    return run_tenon(
        {"verify", folder / "sum.cpp", "--random-weights", "1", "--against", folder / "dump", "--json"});
  };
  CHECK(verify().exit_code == 0);
  dump["output"].values[1] += 0.1F;
  CHECK(verify().json()["first_difference"] == "output before rounding");
  CHECK(evaluate({folder / "sum.cpp", "--random-weights", "1"}, dump).at("output").values.size() == 2);
}

TEST_CASE("a dump whose axes are swapped is told apart from one with other values") {
  const ScratchFolder folder;
  codegen::write_file(folder / "turn.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto turn(Scope p) { return transpose(input<heads<2>, part<3>>(p, "x")); }
constexpr auto graph = encoder_of<turn>();)");
  const auto complaint = [&](const Tensor& output) {
    codegen::write_safetensors(folder / "dump", {{"x", {{2, 3}, {1, 2, 3, 4, 5, 6}}}, {"output", output}});
    const Outcome outcome = run_tenon({"verify", folder / "turn.cpp", "--against", folder / "dump"});
    CHECK(outcome.exit_code == 1);
    return outcome.err;
  };
  CHECK(complaint({{2, 3}, {1, 2, 3, 4, 5, 6}}).contains("output has the shape [2, 3]"));
  CHECK(!complaint({{3, 2}, {1, 4, 2, 5, 3, 7}}).contains("shape"));
}

TEST_CASE("a model that needs a long input says how long, and verifies on one") {
  const ScratchFolder folder;
  const std::string mixer = source_path("examples/blocks/gated_mixer.cpp");
  require_tenon({"verify", mixer, "--random-weights", "1"});
  require_tenon({"gen", mixer, "--no-weights", "-o", folder.path()});
  CHECK(codegen::read_file(folder / "gated_mixer.h").contains("GATED_MIXER_MIN_SEQ_LENGTH 69\n"));

  codegen::write_safetensors(folder / "short",
                             {{"motion", {{68, 6}, std::vector<float>(std::size_t{68} * 6)}}});
  const Outcome outcome = run_tenon({"verify", mixer, "--random-weights", "1", "--inputs", folder / "short"});
  CHECK(outcome.err.contains("motion is too short: it has 68 tokens, and the model's windows need 69"));
}

TEST_CASE("an encoder's chunk changes no bit of its result") {
  const ScratchFolder folder;
  codegen::write_file(folder / "mixed.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
using D = model<72>;
using X = Tensor<seq<40>, D>;
constexpr auto mixed(Scope p) {
  return layers<2>(p / "layers", input<seq<40>, D>(p, "x"), [](X x, Scope layer) -> X {
    const X y = x + multihead_attention(x, x, MultiheadAttention<D, heads<2>>(layer / "attention"), full);
    return y - mean<seq<40>>(y);
  }) + layers<2>(p / "smoothing", input<seq<40>, D>(p, "z"), [](X x, Conv<D, D, 3> w) -> X { return conv1d<1, 1>(x, w); });
}
constexpr auto graph = encoder_of<mixed>({.precision = Precision::int8});)");
  Tensor x{{37, 72}, {}};
  for (int place = 0; place < 37 * 72; ++place) x.values.push_back(std::sin(static_cast<float>(place)));
  const auto output = [&](const char* chunk) {
    return evaluate({folder / "mixed.cpp", "--random-weights", "1", "--chunk", chunk}, {{"x", x}, {"z", x}})
        .at("output")
        .values;
  };
  CHECK(output("9") == output("40"));

  const auto scratch = [&](const char* chunk) {
    return require_tenon({"gen", folder / "mixed.cpp", "--no-weights", "--json", "-o", folder / "out",
                          "--chunk", chunk})
        .json()["scratch_bytes"];
  };
  CHECK(scratch("9") < scratch("40"));  // Or the generator would have kept the whole pass.
}

TEST_CASE("a dilated convolution and a padded maximum stream through their rings") {
  const ScratchFolder folder;
  codegen::write_file(folder / "tcn.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto tcn(Scope p) {
  const auto x = input<seq<8>, part<1>>(p, "x");
  return max_pool1d<2, 1, 1, 0>(sum<taps<3>>(unfold<taps<3>, 1, 10, 0, 5>(x)));
}
constexpr auto graph = decoder_of<tcn>({.chunk = 3});)");
  Tensor x{{50, 1}, {}};
  std::vector<float> expected;
  float earlier = -INFINITY;
  for (int token = 0; token < 50; ++token) {
    x.values.push_back(static_cast<float>((token * 7 % 11) - 20));
    float total = 0;
    for (int from = token; from >= std::max(token - 10, 0); from -= 5) total += x.values[from];
    expected.push_back(std::max(std::exchange(earlier, total), total));
  }
  CHECK(evaluate({folder / "tcn.cpp"}, {{"x", x}}).at("logits").values == expected);
}

}  // namespace
}  // namespace tenon::test
