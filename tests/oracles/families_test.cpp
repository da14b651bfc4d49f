// Decoder checkpoints against transformers. tiny_checkpoints.py says what is unusual about each.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "codegen/files.h"
#include "tests/oracles/oracle.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

constexpr const char* kLlama = "llama_f32_sharded";
constexpr const char* kMistral = "mistral_bare_window";
constexpr const char* kQwen3 = "qwen3_alternating";
constexpr const char* kGpt2 = "gpt2_bare_with_masks";

TEST_CASE("a sharded Llama with groups, biases, its own head_dim and llama3 scaling matches transformers") {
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

TEST_CASE("a tied GPT-2 may keep its one table as the head") {
  const auto logits_with_only = [](const std::string& name) {
    const EditedCheckpoint checkpoint("gpt2_prefixed_untied", R"({"tie_word_embeddings": true})");
    checkpoint.edit_tensors([&](Tensors& tensors) {
      tensors.erase("lm_head.weight");
      Tensor table = tensors.extract("transformer.wte.weight").mapped();
      tensors[name] = std::move(table);
    });
    return compare("gpt2_prefixed_untied", {checkpoint.path()}).actual;
  };
  CHECK(relative_error(logits_with_only("lm_head.weight"), logits_with_only("transformer.wte.weight")) == 0);
}

TEST_CASE("a Mistral without a prefix matches transformers far past its window") { check_match(kMistral); }

TEST_CASE("a Qwen2 with YaRN, whose later layers slide, matches transformers") {
  check_match("qwen2_late_window");
}

TEST_CASE("the source of a Qwen whose later layers slide does not grow with its depth") {
  const auto statements = [](const std::string& changes) {
    const EditedCheckpoint checkpoint("qwen2_late_window", changes);
    return std::ranges::count(generated_source({checkpoint.path(), "--random-weights", "1"}), ';');
  };
  CHECK(statements(R"({"num_hidden_layers": 80, "max_window_layers": 70})") == statements("{}"));
}

TEST_CASE("a Qwen3 with alternating layers, unusual YaRN and its table in the head matches transformers") {
  check_match(kQwen3);
}

TEST_CASE("Mistral's window is 4096 if the key is missing, and there is none if it is null") {
  const EditedCheckpoint checkpoint(kMistral, R"({"sliding_window": null})");
  const std::string missing = generated_source({checkpoint.path()});
  CHECK(missing == generated_source({EditedCheckpoint(kMistral, R"({"sliding_window": 4096})").path()}));

  json config = json::parse(codegen::read_file(checkpoint.path() / "config.json"));
  config["sliding_window"] = nullptr;
  codegen::write_file(checkpoint.path() / "config.json", config.dump());
  const std::string null = generated_source({checkpoint.path()});
  CHECK(null != missing);
  CHECK(null ==
        generated_source(
            {EditedCheckpoint(kMistral, R"({"model_type": "llama", "sliding_window": null})").path()}));
}

TEST_CASE("a window that a Llama never reaches changes nothing") {
  const EditedCheckpoint windowed(kLlama, R"({"sliding_window": 9})");
  CHECK(generated_source({windowed.path(), "--context", "9"}) ==
        generated_source({fixture(kLlama), "--context", "9"}));
}

// An image opens only in code of the same hash. These are from the first release.
TEST_CASE("the weight images of released families keep their layout hash") {
  const auto [name, hash] = GENERATE(table<std::string, std::string>({
      {kLlama, "0xdc2d8f6e325613d4"},
      {"llama_f16_tied", "0x9b17006affee9e58"},
      {"llama_bf16_own_head", "0xbe96d205d5dc9149"},
      {kGpt2, "0xed46dccf29664513"},
      {"gpt2_prefixed_untied", "0xae8ba6fc3cb6b932"},
  }));
  CAPTURE(name);
  CHECK(generated_source({fixture(name)}).contains(hash));
}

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

TEST_CASE("a lower precision costs a Llama about what plain rounding to it does") {
  const std::string precision = GENERATE("bf16", "int8", "int4");
  CAPTURE(precision);
  check_costs_like_rounding(kLlama, fixture(kLlama), precision);
}

TEST_CASE("a config that Tenon cannot honour is refused by the key's name") {
  const auto [name, changes, message] = GENERATE(table<std::string, std::string, std::string>({
      {kLlama, R"({"model_type": "mamba"})", R"(model_type is "mamba")"},
      {kLlama, R"({"rope_parameters": {"rope_type": "longrope"}})",
       R"(rope_parameters.rope_type is "longrope")"},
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
      {kLlama, R"({"per_layer_config": {"0": {"intermediate_size": 8}}})", "per_layer_config is"},
      {kLlama, R"({"sliding_window": 3})", "sliding_window is 3"},
      {kGpt2, R"({"sliding_window": 3})", "sliding_window is 3"},
      {kMistral, R"({"attention_chunk_size": 3})", "attention_chunk_size is 3"},
      {kLlama, R"({"num_kv_shared_layers": 1})", "num_kv_shared_layers is 1"},
      {kLlama, R"({"is_encoder_decoder": true})", "is_encoder_decoder is true"},
      {"t5_tied", R"({"is_encoder_decoder": false})", "is_encoder_decoder is false"},
      {kMistral, R"({"num_key_value_heads": null})", "num_key_value_heads is missing"},
      {kMistral, R"({"sliding_window": 0})", "sliding_window is 0"},
      {kQwen3, R"({"use_sliding_window": false})", "no sliding_window is in use"},
      {kQwen3, R"({"layer_types": ["full_attention"]})", "not one type for each"},
      {kQwen3, R"({"layer_types": ["linear_attention"]})", R"(layer_types is ["linear_attention"])"},
      {kQwen3, R"({"layer_types": "full_attention"})", "layer_types must be a list"},
      {"t5_tied", R"({"feed_forward_proj": "gated-mish"})", R"(feed_forward_proj is "gated-mish")"},
      {"t5_tied", R"({"dense_act_fn": "mish"})", R"(dense_act_fn is "mish")"},
      {"t5_tied", R"({"relative_attention_num_buckets": 3})", "relative_attention_num_buckets is 3"},
      {"t5_tied", R"({"relative_attention_max_distance": 16})", "relative_attention_max_distance is 16"},
      {"t5_tied", R"({"is_causal": false})", "is_causal is false"},
      {"t5_tied", R"({"vocab_size": 5})", "decoder_start_token_id is 5"},
      {"bart_bare", R"({"decoder_attention_heads": 4})", "decoder_attention_heads is 4"},
      {"marian_copies", R"({"share_encoder_decoder_embeddings": false})",
       "share_encoder_decoder_embeddings is"},
      {"marian_copies", R"({"d_model": 21})", "d_model is 21"},
      {"whisper_own_head", R"({"encoder_attention_heads": 4})", "encoder_attention_heads is 4"},
      {"bert_pretraining", R"({"position_embedding_type": "relative_key"})", "position_embedding_type is"},
      {"bert_pretraining", R"({"is_decoder": true})", "is_decoder is true"},
      {"bert_pretraining", R"({"add_cross_attention": true})", "add_cross_attention is true"},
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
