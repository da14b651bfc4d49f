// Checkpoints that have an encoder, against transformers. tiny_encoders.py says what is unusual about each.
#include <catch2/generators/catch_generators.hpp>

#include "tests/oracles/oracle.h"

namespace tenon::test {
namespace {

constexpr const char* kT5 = "t5_tied";
constexpr const char* kFlan = "flan_t5_resaved";
constexpr const char* kBart = "bart_bare";
constexpr const char* kMarian = "marian_copies";
constexpr const char* kWhisper = "whisper_own_head";
constexpr const char* kBert = "bert_pretraining";

/// `tenon eval` of a fixture on `inputs` must fail with `message`.
void check_inputs_refused(const std::string& name, const Tensors& inputs, const std::string& message) {
  const ScratchFolder folder;
  codegen::write_safetensors(folder / "inputs", inputs);
  check_refused({"eval", fixture(name), "--inputs", folder / "inputs", "--outputs", folder / "outputs"},
                message);
}

Tensors case_of(const std::string& name) { return read_tensors(fixture(name + ".safetensors")); }

TEST_CASE("a T5 matches transformers in every bucket, on a source that --context lets pass 512 tokens") {
  for (const char* chunk : {"1", "135"}) {
    CHECK(compare(kT5, {fixture(kT5), "--context", "531", "--chunk", chunk}).error() <= kExactTolerance);
  }
}

TEST_CASE("a T5 takes no logarithm at run time") {
  CHECK(!generated_source({fixture(kT5), "--context", "531"}).contains("log("));
}

TEST_CASE("a Flan-T5 that was saved as tied, with odd buckets, matches transformers") { check_match(kFlan); }

TEST_CASE("a T5 whose MLP outputs 70,000 stays close at every precision") {
  const EditedCheckpoint checkpoint(kFlan);
  checkpoint.edit_tensors([](Tensors& tensors) {
    for (auto& [name, tensor] : tensors) {
      if (!name.ends_with("wi_1.weight")) continue;
      for (float& value : tensor.values) value *= 1 << 15;
    }
  });

  CHECK(compare("flan_t5_overflow", {checkpoint.path()}).error() <= kExactTolerance);
  for (const char* precision : {"bf16", "int8", "int4"}) {
    CAPTURE(precision);
    check_costs_like_rounding("flan_t5_overflow", checkpoint.path(), precision);
  }
}

TEST_CASE("a BART without a prefix, whose table is in its decoder, matches transformers") {
  check_match(kBart);
}

TEST_CASE("a Marian with copies of its table and a bias on logits matches transformers") {
  check_match(kMarian);
}

TEST_CASE("a Marian reads the sinusoids that an older file stores") {
  constexpr int kPositions = 47;
  constexpr int kWidth = 18;
  constexpr int kPairs = kWidth / 2;
  Tensor table{{kPositions, kWidth}, {}};
  for (int position = 0; position < kPositions; ++position) {
    for (int feature = 0; feature < kWidth; ++feature) {
      const double angle = position / std::pow(10'000, static_cast<double>(feature % kPairs) / kPairs);
      table.values.push_back(static_cast<float>(feature < kPairs ? std::sin(angle) : std::cos(angle)));
    }
  }
  const EditedCheckpoint checkpoint(kMarian);
  const auto error_with = [&](const Tensor& stored) {
    checkpoint.edit_tensors([&](Tensors& tensors) {
      tensors["model.encoder.embed_positions.weight"] = tensors["model.decoder.embed_positions.weight"] =
          stored;
    });
    return compare(kMarian, {checkpoint.path()}).error();
  };
  CHECK(error_with(table) <= kExactTolerance);
  table.values.front() += 1;
  CHECK(error_with(table) > kExactTolerance);
}

TEST_CASE("a Whisper matches transformers on a batch of features in transformers' layout") {
  check_match(kWhisper);
}

TEST_CASE("a BERT with a prefix, gamma and beta and the heads of pre-training matches transformers") {
  CHECK(compare(kBert, {fixture(kBert), "--context", "29"}).error() <= kExactTolerance);
}

TEST_CASE("an encoder-decoder starts from decoder_start_token_id") {
  const ScratchFolder folder;
  require_tenon({"gen", fixture(kMarian), "--no-weights", "-o", folder.path()});
  CHECK_THAT(codegen::read_file(folder / "marian.h"),
             Catch::Matchers::ContainsSubstring("MARIAN_START_TOKEN 5"));
}

TEST_CASE("a context past the learned positions is refused") {
  const auto [name, positions] =
      GENERATE(table<std::string, int>({{kBart, 31}, {kWhisper, 17}, {kBert, 43}}));
  check_refused({"explain", fixture(name), "--context", std::to_string(positions + 1)},
                "the " + std::to_string(positions) + " positions");
}

TEST_CASE("token types other than 0 are refused by name") {
  Tensors inputs = case_of(kBert);
  inputs.at("token_type_ids").values.back() = 1;
  check_inputs_refused(kBert, inputs, "token_type_ids holds other types than 0");
}

TEST_CASE("features with their frames first are refused, with the layout to use") {
  Tensors inputs = case_of(kWhisper);
  inputs.at("input_features").shape = {2, 38, 7};
  check_inputs_refused(kWhisper, inputs, "takes [mel_bins<7>, frames]");
}

TEST_CASE("a copy of a tied table that differs from it is refused by name") {
  const EditedCheckpoint checkpoint(kMarian);
  checkpoint.edit_tensors(
      [](Tensors& tensors) { tensors.at("model.decoder.embed_tokens.weight").values.back() += 1; });
  check_refused({"explain", checkpoint.path()},
                "model.decoder.embed_tokens.weight differs from model.shared.weight");
}

TEST_CASE("a task's head is left over, and refused by name") {
  const auto [name, head] =
      GENERATE(table<std::string, std::string>({{kBert, "classifier.weight"},
                                                {kBart, "classification_head.dense.weight"},
                                                {kFlan, "qa_outputs.weight"}}));
  const EditedCheckpoint checkpoint(name);
  checkpoint.edit_tensors([added = head](Tensors& tensors) { tensors[added] = {{1}, {1}}; });
  check_refused({"explain", checkpoint.path()}, "left over  " + head);
}

}  // namespace
}  // namespace tenon::test
