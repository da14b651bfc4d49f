// The examples against the outputs of their PyTorch twins, which make_fixtures.py wrote.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/support/support.h"

namespace tenon::test {
namespace {

void check_against_pytorch(const std::string& name, const std::vector<std::string>& flags = {}) {
  CAPTURE(name, flags);
  const std::string fixture = source_path("tests/blocks/fixtures") / name;
  constexpr std::string_view kExpected = "expected.";
  Tensors inputs;
  Tensors expected;
  for (const auto& [key, tensor] : read_tensors(fixture + ".case.safetensors")) {
    (key.starts_with(kExpected) ? expected[key.substr(kExpected.size())] : inputs[key]) = tensor;
  }

  std::vector<std::string> arguments{source_path("examples/blocks") / (name + ".cpp"), "--weights",
                                     fixture + ".safetensors"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  const Tensors outputs = evaluate(arguments, inputs);
  REQUIRE(outputs.size() == expected.size());
  for (const auto& [key, tensor] : expected) {
    INFO(key);
    CHECK(outputs.at(key).shape == tensor.shape);
    CHECK(relative_error(outputs.at(key).values, tensor.values) <= kExactTolerance);
  }
}

/// At once, token by token, and in chunks that divide no length, window or ring.
void check_decoder(const std::string& name) {
  check_against_pytorch(name);
  for (const char* chunk : {"1", "7"}) check_against_pytorch(name, {"--chunk", chunk});
}

TEST_CASE("local and global layers with QK-norm and soft caps match PyTorch at any step size") {
  check_decoder("local_global");
}

TEST_CASE("a parallel block with Mish and partial interleaved RoPE matches PyTorch at any step size") {
  check_decoder("parallel_block");
}

TEST_CASE("attention biases from a table and from a formula match PyTorch at any step size") {
  check_decoder("attention_bias");
}

TEST_CASE("shared layers with LoRA adapters match PyTorch's merged weights at any step size") {
  check_decoder("shared_lora");
}

TEST_CASE("low-rank keys and values with partial RoPE match PyTorch at any step size") {
  check_decoder("low_rank_attention");
}

TEST_CASE("dense and depthwise causal convolutions match PyTorch at any step size") {
  check_decoder("causal_convolution");
}

TEST_CASE("both outputs of the sensor classifier match PyTorch") {
  check_against_pytorch("sensor_classifier");
}

TEST_CASE("the vision transformer matches PyTorch") { check_against_pytorch("vision_transformer"); }

TEST_CASE("learned queries over a separable convolution with a batch norm match PyTorch") {
  check_against_pytorch("learned_queries");
}

TEST_CASE("pooling, a dilated convolution and maps along the tokens match PyTorch") {
  check_against_pytorch("gated_mixer");
}

TEST_CASE("layers that act on each channel match PyTorch, whole and in chunks") {
  check_against_pytorch("channel_forecaster");
  check_against_pytorch("channel_forecaster", {"--chunk", "4"});
}

TEST_CASE("the Llama from primitives gives the logits of the stories260K checkpoint") {
  const fs::path checkpoint = shared_data("stories260K");
  Tensor ids{{200}, {}};
  for (int place = 0; place < ids.shape[0]; ++place) {
    ids.values.push_back(static_cast<float>(place * 37 % 512));
  }
  const Tensors expected = evaluate({checkpoint}, {{"input_ids", ids}});

  const Tensors actual = evaluate(
      {source_path("examples/blocks/llama_from_primitives.cpp"), "--weights", checkpoint, "-DWIDTH=64",
       "-DLAYERS=5", "-DHEADS=8", "-DKV_HEADS=4", "-DMLP_WIDTH=172", "-DVOCABULARY=512", "-DCONTEXT=512",
       "-DROPE_BASE=10000", "--chunk", GENERATE("200", "1", "7")},
      {{"input_ids", ids}});
  CHECK(relative_error(actual.at("logits").values, expected.at("logits").values) <= kExactTolerance);
}

}  // namespace
}  // namespace tenon::test
