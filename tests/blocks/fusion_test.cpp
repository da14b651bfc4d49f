// What the examples become. A loop's body stands once in the source, so counts are for one pass of it.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "codegen/files.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string generated_source(const std::string& name) {
  const ScratchFolder folder;
  require_tenon(
      {"gen", source_path("examples/blocks") / (name + ".cpp"), "--no-weights", "-o", folder.path()});
  return codegen::read_file(folder / (name + ".cpp"));
}

/// The text of each call that starts with `opening`, up to its closing parenthesis.
std::vector<std::string> calls(const std::string& source, const std::string& opening) {
  std::vector<std::string> found;
  for (std::size_t begin = 0; (begin = source.find(opening, begin)) != std::string::npos; ++begin) {
    std::size_t end = source.find('(', begin) + 1;
    for (int depth = 1; depth > 0; ++end) depth += source.at(end) == '(' ? 1 : source.at(end) == ')' ? -1 : 0;
    found.push_back(source.substr(begin, end - begin));
  }
  return found;
}

/// How many calls of a kernel hold `text`.
auto count(const std::string& source, const std::string& kernel, const std::string& text = "") {
  return std::ranges::count_if(calls(source, kernel),
                               [&](const std::string& call) { return call.contains(text); });
}

constexpr const char* kMatmul = "matmul<";
constexpr const char* kEpilogue = "outputs<";
constexpr const char* kAttention = "attention<";
constexpr const char* kRowLoop = "for_rows";

TEST_CASE("soft caps run inside attention and the head, and QK-norm in the loop that fills the cache") {
  const std::string source = generated_source("local_global");
  CHECK(count(source, kMatmul) == 5);  // QKV and out for each kind of layer; the head.
  CHECK(count(source, kAttention, "tanh(") == 2);
  CHECK(count(source, kAttention, ".window = 5") == 1);
  CHECK(count(source, kEpilogue, "tanh(") == 1);
  CHECK(count(source, kRowLoop, "query_norm_weight") == 2);
  for (const std::string& loop : calls(source, kRowLoop)) {
    if (!loop.contains("query_norm_weight")) continue;
    CHECK_THAT(loop, ContainsSubstring("key_norm_weight") && ContainsSubstring(".store("));
  }
}

TEST_CASE("a parallel block's four input projections are one product, with the activation in its epilogue") {
  const std::string source = generated_source("parallel_block");
  REQUIRE(count(source, kMatmul) == 4);  // QKV with up; out; down; the head.
  const std::string first = calls(source, kMatmul).front();
  CHECK(count(first, kEpilogue) == 4);
  CHECK(count(first, kEpilogue, "tanh(log(") == 1);
}

TEST_CASE("attention biases run inside attention") {
  const std::string source = generated_source("attention_bias");
  CHECK(count(source, kMatmul) == 5);  // QKV and out, twice; the head.
  CHECK(count(source, kAttention, "by_bucket") == 1);
  CHECK(count(source, kAttention, "decay") == 1);
  CHECK(count(source, kRowLoop, "log(") == 0);
}

TEST_CASE("an adapter's sum and the activation are one epilogue, and shared matrices are stored once") {
  const std::string source = generated_source("shared_lora");
  // QKV, out, up, down and the head are shared. Merging either half of the adapter with one would copy it.
  CHECK(count(source, kMatmul) == 7);
  REQUIRE(count(source, kEpilogue, "erf(") == 1);
  CHECK_THAT(calls(source, kMatmul).at(4), ContainsSubstring("lora_b") && ContainsSubstring("erf("));

  std::vector<std::string> per_layer;
  for (std::size_t begin = 0; (begin = source.find("const Weights<", begin)) != std::string::npos; ++begin) {
    const std::string matrix = source.substr(begin, source.find(';', begin) - begin);
    if (matrix.contains("layer *")) per_layer.push_back(matrix);
  }
  CHECK(per_layer.size() == 2);
  for (const std::string& matrix : per_layer) CHECK_THAT(matrix, ContainsSubstring("lora_"));
}

TEST_CASE("low-rank attention makes queries with the latent, and keys with values") {
  const std::string source = generated_source("low_rank_attention");
  REQUIRE(count(source, kMatmul) == 4);  // Those two; out; the head.
  CHECK(count(calls(source, kMatmul)[0], kEpilogue) == 2);
  CHECK(count(calls(source, kMatmul)[1], kEpilogue) == 2);
}

TEST_CASE("a dense convolution is one product with its activation, and a depthwise one needs none") {
  const std::string source = generated_source("causal_convolution");
  CHECK(count(source, kMatmul) == 3);  // Dense; out; the head.
  CHECK(count(source, kEpilogue, "exp(") == 1);
  CHECK(count(source, kRowLoop, "depthwise_weight") == 1);
}

TEST_CASE("the sensor stem's activation and positions are the epilogue of its convolution") {
  const std::string source = generated_source("sensor_classifier");
  REQUIRE(count(source, kMatmul) == 7);  // The stem; QKV, out and two for the MLP; a head for each pooling.
  CHECK_THAT(calls(source, kMatmul).front(), ContainsSubstring("erf(") && ContainsSubstring("sinusoids"));
}

TEST_CASE("the vision transformer embeds its patches in one product") {
  const std::string source = generated_source("vision_transformer");
  REQUIRE(count(source, kMatmul) == 6);  // The stem; QKV, out and two for the MLP; the head.
  CHECK_THAT(calls(source, kMatmul).front(), ContainsSubstring("stem_bias"));
  CHECK(count(source, kEpilogue, "erf(") == 1);
}

TEST_CASE("a batch norm is the epilogue of the convolution before it") {
  CHECK(count(generated_source("learned_queries"), kEpilogue, "running_mean") == 1);
}

TEST_CASE("a map along the tokens counts towards a model's operations") {
  const auto operations = [](const nlohmann::json& step) { return step["operations"].get<int>(); };
  const nlohmann::json steps =
      require_tenon({"explain", source_path("examples/blocks/gated_mixer.cpp"), "--json"}).json()["steps"];
  CHECK(std::ranges::count(steps, 2 * 19 * 18 * 18, operations) == 1);
}

TEST_CASE("layers that act on each channel are products in the model's precision, stored once") {
  const ScratchFolder folder;
  require_tenon({"gen", source_path("examples/blocks/channel_forecaster.cpp"), "--precision", "int4",
                 "--no-weights", "-o", folder.path()});
  const std::string source = codegen::read_file(folder / "channel_forecaster.cpp");
  CHECK(count(source, kMatmul) == 6);  // The patches; QKV, out, up and down; the head.
  CHECK(count(source, kEpilogue, "erf(") == 1);
  CHECK_THAT(source, ContainsSubstring("Weights<Format::kInt4, 40, 5> up_matrix") &&
                         ContainsSubstring("Weights<Format::kInt8, 40, 1> head_matrix") &&
                         !ContainsSubstring("Format::kF32"));
  // The head has no tokens, so its bias is a constant that repeats for each channel.
  CHECK_THAT(source, ContainsSubstring(");  // [horizon<13>]"));
}

TEST_CASE("the Llama from primitives merges QKV, and gate with up") {
  const std::string source = generated_source("llama_from_primitives");
  REQUIRE(count(source, kMatmul) == 5);  // Those two; out; down; the head.
  CHECK(count(calls(source, kMatmul).front(), kEpilogue) == 3);
  CHECK(count(source, "outputs<1536, 2>", "exp(") == 1);
}

}  // namespace
}  // namespace tenon::test
