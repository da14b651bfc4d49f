#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/oracles/oracle.h"

namespace tenon::test {
namespace {

TEST_CASE("run gives the toy's new ids, their text and why it stopped") {
  const nlohmann::json result = require_tenon({"run", "toy", "--ids", "0,1,2", "--json"}).json();
  CHECK(result["ids"] == nlohmann::json{3, 5});
  CHECK(result["text"] == "猫 <eos>");
  CHECK(result["stop"] == "eos");
  CHECK(require_tenon({"run", "toy", "--ids", "0, 1, 2", "--max-tokens", "1", "--json"}).json()["stop"] ==
        "length");
  CHECK(require_tenon({"run", "toy", "--ids", "0,1,2", "--context", "3", "--json"}).json()["stop"] ==
        "context");
}

TEST_CASE("bad input exits with 2 and a message that names it") {
  check_refused({"run", "toy", "--ids", "0,6"}, "token id 6 at position 1");
  check_refused({"run", "toy", "--ids", "0,4294967296"}, "token id 4294967296");
  check_refused({"run", "toy", "--ids", "0,cat"}, "\"cat\" is not a token id");
  check_refused({"run", "toy", "--ids", " "}, "input_ids is empty");
  check_refused({"run", "toy", "--ids", "0,1,2,3", "--context", "3"},
                "too long: it has 4 tokens, and the model's context is 3");
  check_refused({"run", "toy", "--ids", "0", "--temperature", "nan"}, "--temperature");
  check_refused({"run", "toy", "--ids", "0", "--target", "vax"}, "no target \"vax\"");
  check_refused({"run", "toy", "--ids", "0", "--precision", "int3"}, "int3");
  check_refused({"run", "no-such-model", "--ids", "0"}, "no-such-model is not a model");
  check_refused({"run", source_path("examples/first_model/tiny_lm.cpp"), "--ids", "0"},
                "has parameters but no weights");
}

TEST_CASE("eval refuses inputs that it would otherwise ignore or overwrite") {
  const ScratchFolder folder;
  const auto check = [&](const Tensors& inputs, const std::string& output, const std::string& cause) {
    codegen::write_safetensors(folder / "in", inputs);
    check_refused({"eval", "toy", "--inputs", folder / "in", "--outputs", folder / output}, cause);
  };
  const Tensor ids{{1, 2}, {0, 1}};
  check({{"ids", ids}}, "out", "lacks the tensor input_ids");
  check({{"input_ids", {{1, 1, 2}, {0, 1}}}}, "out", "has the shape [1, 1, 2]");
  check({{"input_ids", ids}, {"attention_mask", ids}}, "out", "attention_mask marks padding");
  check({{"input_ids", ids}, {"position_ids", ids}}, "out", "position_ids");
  check({{"input_ids", ids}}, "in", "would overwrite");
  CHECK_FALSE(fs::exists(folder / "out"));
}

TEST_CASE("an id that is out of range is named with its file, even where no window would reach it") {
  const ScratchFolder folder;
  codegen::write_file(folder / "ids", "0 1 2 3 99");
  check_refused({"score", "toy", "--ids-file", folder / "ids", "--window", "2"},
                "99 at position 4 of " + (folder / "ids").string());
  codegen::write_safetensors(folder / "in", {{"input_ids", {{2, 1}, {0, 99}}}});
  check_refused({"eval", "toy", "--inputs", folder / "in", "--outputs", folder / "out"},
                "/in: the token id 99");
}

TEST_CASE("eval refuses outputs that no memory would hold") {
  const ScratchFolder folder;
  codegen::write_file(folder / "wide.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto wide(Scope p) { return broadcast<ff<1 << 24>>(input<>(p, "x")); }
constexpr auto graph = encoder_of<wide>();)");
  codegen::write_safetensors(folder / "in", {{"x", {{200'000}, std::vector<float>(200'000)}}});
  check_refused({"eval", folder / "wide.cpp", "--inputs", folder / "in", "--outputs", folder / "out"},
                "evaluate it in parts");
}

TEST_CASE("eval runs each sequence of a batch from a fresh state") {
  const Tensor logits =
      evaluate({"toy", "--chunk", "2"}, {{"input_ids", {{2, 3}, {4, 3, 4, 0, 1, 2}}}}).at("logits");
  CHECK(logits.shape == std::vector<std::int64_t>{2, 3, 6});
  CHECK(relative_error(std::span(logits.values).last(6), std::vector<float>{-2, 2, 2, 3, 1, -1}) <=
        kExactTolerance);
}

TEST_CASE("score gives the perplexity that the toy's logits imply, from a file as Windows saves it") {
  const ScratchFolder folder;
  codegen::write_file(folder / "ids",
                      "\xef\xbb\xbf"
                      "0\r\n1\r\n2\r\n3");
  const auto probability = [](std::initializer_list<double> logits, double chosen) {
    double total = 0;
    for (const double logit : logits) total += std::exp(logit);
    return std::exp(chosen) / total;
  };
  const double expected =
      1 / std::cbrt(probability({-1, 2, 0, 1.5, .5, -.5}, 2) * probability({-1, 0, 2, 1.5, .5, -.5}, 2) *
                    probability({-2, 2, 2, 3, 1, -1}, 3));
  const nlohmann::json result =
      require_tenon({"score", "toy", "--ids-file", folder / "ids", "--json"}).json();
  CHECK(result["tokens"] == 3);
  CHECK(std::abs(result["perplexity"].get<double>() - expected) <= kExactTolerance * expected);
}

TEST_CASE("ids may be spelled as NumPy and spreadsheets save them, but must be whole") {
  CHECK(require_tenon({"run", "toy", "--ids", "0.0;1.000000000000000000e+00;2"}).out.starts_with("3 5\n"));
  for (const std::string word : {"1.5", "nan", "inf"}) {
    check_refused({"run", "toy", "--ids", word}, word + "\" is not a token id");
  }
  check_refused({"run", "toy", "--ids", "1e30"}, "out of range");
}

TEST_CASE("empty cells may pad a row of ids, but not stand between two") {
  CHECK(require_tenon({"run", "toy", "--ids", ",,0, 1,,\r\n;2;;"}).out.starts_with("3 5\n"));
  check_refused({"run", "toy", "--ids", "0\n1, ,2"}, "line 2 has an empty cell");
}

TEST_CASE("bench reports both rates, and with a profile the kernels' shares add up") {
  const nlohmann::json result = require_tenon({"bench", "toy", "--prefill", "9", "--decode", "5", "--depth",
                                               "3", "--profile", "--json"})
                                    .json();
  CHECK(result["prefill_tokens_per_s"] > 0);
  CHECK(result["decode_tokens_per_s"] > 0);
  double total = 0;
  for (const nlohmann::json& kernel : result["decode_profile"]) total += kernel["share"].get<double>();
  CHECK(result["decode_profile"].size() > 1);
  CHECK(std::abs(total - 1) < 1e-9);
}

}  // namespace
}  // namespace tenon::test
