// Checkpoints against transformers. tiny_checkpoints.py says what is unusual about each.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "codegen/files.h"
#include "tests/oracles/oracle.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

constexpr const char* kLlama = "llama_f32_sharded";
constexpr const char* kGpt2 = "gpt2_bare_with_masks";

void check_match(const std::string& name) {
  CHECK(compare(name, {fixture(name)}).error() <= kExactTolerance);
  CHECK(compare(name, {fixture(name), "--chunk", "1"}).error() <= kExactTolerance);
}

/// A fixture's weights under a config that the JSON merge patch `changes` has edited.
class EditedCheckpoint {
 public:
  EditedCheckpoint(const std::string& name, const std::string& changes) {
    fs::copy(fixture(name), path());
    json config = json::parse(codegen::read_file(path() / "config.json"));
    config.merge_patch(json::parse(changes));
    codegen::write_file(path() / "config.json", config.dump());
  }

  [[nodiscard]] const fs::path& path() const { return folder_.path(); }

 private:
  ScratchFolder folder_;
};

double distance(const std::vector<float>& a, const std::vector<float>& b) {
  REQUIRE(a.size() == b.size());
  double squares = 0;
  for (std::size_t place = 0; place < a.size(); ++place) squares += std::pow(a[place] - b[place], 2);
  return std::sqrt(squares);
}

TEST_CASE(
    "a sharded Llama with grouped queries, biases, its own head_dim and llama3 scaling matches "
    "transformers") {
  check_match(kLlama);
}

TEST_CASE("a tied f16 Llama with linear scaling in the older spelling matches transformers") {
  check_match("llama_f16_tied");
}

TEST_CASE("a bf16 Llama with a sparse config and a head that it calls tied matches transformers") {
  check_match("llama_bf16_own_head");
}

TEST_CASE("an untied GPT-2 with prefixed names and unscaled scores matches transformers") {
  check_match("gpt2_prefixed_untied");
}

TEST_CASE("a GPT-2 with bare names and stored masks matches transformers") { check_match(kGpt2); }

TEST_CASE("rope_theta and rope_scaling mean what rope_parameters means") {
  const EditedCheckpoint older(kLlama, R"({"rope_parameters": null, "rope_theta": 500, "rope_scaling": {
      "rope_type": "llama3", "factor": 8, "original_max_position_embeddings": 48,
      "low_freq_factor": 1, "high_freq_factor": 4}})");
  CHECK(compare(kLlama, {older.path()}).error() <= kExactTolerance);
}

TEST_CASE("an original context at the top level wins over that of rope_parameters") {
  const EditedCheckpoint both(kLlama, R"({"original_max_position_embeddings": 48,
      "rope_parameters": {"original_max_position_embeddings": 16}})");
  CHECK(compare(kLlama, {both.path()}).error() <= kExactTolerance);
}

TEST_CASE("GPT-2 prefers the generic spelling of its extents") {
  const EditedCheckpoint generic(kGpt2, R"({"n_embd": 8, "n_head": 1, "n_layer": 1, "n_positions": 8,
      "hidden_size": 33, "num_attention_heads": 3, "num_hidden_layers": 2, "max_position_embeddings": 70})");
  CHECK(compare(kGpt2, {generic.path()}).error() <= kExactTolerance);
}

// The bound is what rounding to nearest at the same widths costs in PyTorch. Tenon rounds other values (it
// mixes inputs first), so its error is another draw of that size: half as much again allows for the draw,
// while one lost bit would double it.
TEST_CASE("a lower precision costs a Llama about what plain rounding to it does") {
  const std::string precision = GENERATE("bf16", "int8", "int4");
  CAPTURE(precision);
  const Comparison logits = compare(kLlama, {fixture(kLlama), "--precision", precision});
  const Tensors rounded = read_tensors(fixture(std::string(kLlama) + "_rounded.safetensors"));
  CHECK(distance(logits.actual, logits.expected) <=
        1.5 * distance(rounded.at(precision).values, logits.expected));
  CHECK(logits.error() > kExactTolerance);  // The flag took effect.
}

TEST_CASE("a config that Tenon cannot honour is refused by the key's name") {
  const auto [name, changes, message] = GENERATE(table<std::string, std::string, std::string>({
      {kLlama, R"({"model_type": "mamba"})", R"(model_type is "mamba")"},
      {kLlama, R"({"rope_parameters": {"rope_type": "yarn"}})", R"(rope_parameters.rope_type is "yarn")"},
      {kLlama, R"({"rope_scaling": {"type": "dynamic"}})", R"(rope_scaling.type is "dynamic")"},
      {kLlama, R"({"rope_parameters": {"factor": null}})", "rope_parameters.factor is missing"},
      {kLlama, R"({"rope_parameters": {"high_freq_factor": 1}})", "high_freq_factor is 1"},
      {kLlama, R"({"rope_parameters": {"full_attention": {"rope_theta": 9}}})", "full_attention is"},
      {kLlama, R"({"rope_parameters": {"partial_rotary_factor": 0.5}})", "partial_rotary_factor is 0.5"},
      {kLlama, R"({"partial_rotary_factor": 0.5})", "partial_rotary_factor is 0.5"},
      {kLlama, R"({"rope_interleaved": true})", "rope_interleaved is true"},
      {kLlama, R"({"hidden_act": "mish"})", R"(hidden_act is "mish")"},
      {kLlama, R"({"num_key_value_heads": 4})", "num_key_value_heads is 4"},
      {kLlama, R"({"head_dim": 13})", "head_dim is 13"},
      {kLlama, R"({"hidden_size": null})", "hidden_size is missing"},
      {kLlama, R"({"quantization_config": {"bits": 4}})", "quantization_config is"},
      {kLlama, R"({"auto_map": {"AutoModel": "custom.Model"}})", "auto_map is"},
      {kGpt2, R"({"scale_attn_by_inverse_layer_idx": true})", "scale_attn_by_inverse_layer_idx is true"},
      {kLlama, R"({"is_causal": false})", "is_causal is false"},
      {kGpt2, R"({"add_cross_attention": true})", "add_cross_attention is true"},
      {kGpt2, R"({"activation_function": "mish"})", R"(activation_function is "mish")"},
      {kGpt2, R"({"n_head": 2})", "n_head is 2"},
  }));
  CAPTURE(changes);
  const EditedCheckpoint checkpoint(name, changes);
  const Outcome outcome = run_tenon({"run", checkpoint.path(), "--ids", "1"});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("config.json") && ContainsSubstring(message));
}

TEST_CASE("stories260K gives transformers' 200 greedy tokens") {
  const json expected = json::parse(codegen::read_file(fixture("stories260K_greedy.json")));
  REQUIRE(expected.size() == 200);
  const Outcome outcome =
      require_tenon({"run", shared_data("stories260K"), "--ids", "1", "--max-tokens", "200", "--json"});
  CHECK(outcome.json().at("ids") == expected);
}

}  // namespace
}  // namespace tenon::test
