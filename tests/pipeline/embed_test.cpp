#include <numeric>

#include "tests/pipeline/common.h"

namespace tenon::test {
namespace {

constexpr int kWidth = 21;
constexpr int kTokens = 5;

/// The tiny BERT, with a token for each letter.
struct Sentences {
  Sentences() {
    require_tokenizers();
    fs::copy(speller() / "tokenizer.json", checkpoint.path());
    fs::create_directory(checkpoint.path() / "1_Pooling");
  }

  void write(const char* name, const std::string& text) const {
    codegen::write_file(checkpoint.path() / name, text);
  }
  void set_modules(const Words& types) const {
    json modules;
    for (const std::string& type : types) {
      modules.push_back({{"type", "sentence_transformers.models." + type}, {"path", "1_" + type}});
    }
    write("modules.json", modules.dump());
  }
  [[nodiscard]] Words embed(const std::string& text) const {
    return {"embed", checkpoint.path(), "--prompt", text};
  }
  void check(const std::string& text, const std::vector<float>& expected) const {
    CHECK(relative_error(result_of(embed(text))["embeddings"].at(0).get<std::vector<float>>(), expected) <=
          kExactTolerance);
  }

  EditedCheckpoint checkpoint{"bert_pretraining"};
};

/// A weighted sum of the rows that transformers gives for "a cab".
std::vector<float> mix(const std::vector<float>& weights) {
  const std::vector<float> rows = stored_tensor("bert_rows");
  std::vector<float> sum(kWidth);
  for (int place = 0; place < kTokens * kWidth; ++place)
    sum[place % kWidth] += weights[place / kWidth] * rows[place];
  return sum;
}

TEST_CASE("embed pools, cuts and normalises as the checkpoint says") {
  const Sentences bert;
  bert.check("  a cab ", mix({.2F, .2F, .2F, .2F, .2F}));

  bert.set_modules({"Transformer", "Pooling"});
  bert.write("1_Pooling/config.json", R"({"pooling_mode": "weightedmean"})");
  bert.check("a cab", mix({1 / 15.F, 2 / 15.F, 3 / 15.F, 4 / 15.F, 5 / 15.F}));

  bert.set_modules({"Transformer", "Pooling", "Normalize"});
  bert.write("1_Pooling/config.json",
             R"({"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false})");
  bert.write("sentence_bert_config.json", R"({"max_seq_length": 5})");
  bert.write("config_sentence_transformers.json",
             R"({"prompts": {"query": "a "}, "default_prompt_name": "query"})");
  std::vector<float> first = mix({1, 0, 0, 0, 0});
  const float length = std::sqrt(std::inner_product(first.begin(), first.end(), first.begin(), 0.0F));
  for (float& value : first) value /= length;
  bert.check("cabbage", first);
  CHECK(result_of(bert.embed("cabbage"))["cut"] == 1);
  CHECK(result_of(bert.embed("cab"))["cut"] == 0);

  bert.set_modules({"Transformer", "Pooling", "Dense"});
  check_refused(bert.embed("a"), "models.Dense\", which Tenon does not support");
  bert.write("config_sentence_transformers.json", R"({"truncate_dim": 8})");
  check_refused(bert.embed("a"), "truncate_dim is 8");
  check_refused(on_speller("embed") + Words{"--prompt", "a"}, "needs an encoder");
}

TEST_CASE("a module's settings are not read from outside the checkpoint") {
  const Sentences bert;
  bert.write("modules.json", R"([{"type": "a.Transformer"}, {"type": "a.Pooling", "path": "in/../.."}])");
  check_refused(bert.embed("a"), "path is outside the folder");
}

TEST_CASE("embed keeps the lines' order on any number of threads") {
  const Sentences bert;
  std::string lines;
  for (int line = 0; line < 200; ++line)
    lines += std::string(1 + (line % 37), static_cast<char>('a' + (line % 26))) + '\n';
  bert.write("lines", lines + "a cab");
  const Words embed{"embed", bert.checkpoint.path(), "--prompt-file", bert.checkpoint.path() / "lines"};
  const json result = result_of(embed + Words{"--threads", "3"});
  CHECK(result == result_of(embed + Words{"--threads", "1"}));
  CHECK(relative_error(result["embeddings"].at(200).get<std::vector<float>>(),
                       mix({.2F, .2F, .2F, .2F, .2F})) <= kExactTolerance);
  CHECK(std::ranges::count(require_tenon(embed).out, '\n') == 201);
}

}  // namespace
}  // namespace tenon::test
