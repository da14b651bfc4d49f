// Against what make_fixtures.py recorded from transformers.
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/decoding/rig.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

using nlohmann::json;

std::vector<json> cases_with(const char* key) {
  std::vector<json> cases = json::parse(std::ifstream(source_path("tests/decoding/transformers.json")));
  std::erase_if(cases, [&](const json& entry) { return !entry.contains(key); });
  REQUIRE(cases.size() > 20);
  return cases;
}

/// A model with the settings and the input of one case.
class Case {
 public:
  explicit Case(const json& entry)
      : settings(entry["settings"]),
        max_tokens(settings["max_new_tokens"]),
        rig(entry["model"] == "marian_copies" ? kSeq2Seq : kRing, {.rows = 5, .budget = 6}),
        prompt(entry["ids"].get<Tokens>()),
        forced_bos_{1, settings.value("forced_bos_token_id", kNoId)} {
    rig.encode(nullptr, prompt);
    if (rig.decoder.encode != nullptr) prompt = {rig.decoder.start_token};
    for (const json& words : settings.value("bad_words_ids", json::array()))
      bad_words_.push_back(keep(words));
    sequence = rig.sequence(ids(prompt).count + max_tokens,
                            {.repetition_penalty = settings.value("repetition_penalty", 0.0F),
                             .no_repeat_ngram_size = settings.value("no_repeat_ngram_size", 0),
                             .bad_words = bad_words_.data(),
                             .bad_word_count = static_cast<std::int32_t>(bad_words_.size()),
                             .min_length = settings.value("min_length", 0),
                             .min_new_tokens = settings.value("min_new_tokens", 0),
                             .forced = &forced_bos_,
                             .forced_count = forced_bos_.id == kNoId ? 0 : 1,
                             .forced_eos = list("forced_eos_token_id"),
                             .suppress = list("suppress_tokens"),
                             .begin_suppress = list("begin_suppress_tokens"),
                             .temperature = settings.value("temperature", 0.0F),
                             .top_k = settings.value("top_k", 0),
                             .top_p = settings.value("top_p", 0.0F),
                             .min_p = settings.value("min_p", 0.0F),
                             .eos = list("eos_token_id")});
  }

  json settings;
  int max_tokens;
  Rig rig;
  Tokens prompt;
  tenon_sequence sequence{};

 private:
  tenon_ids keep(const json& values) { return ids(lists_.emplace_back(values.get<Tokens>())); }
  tenon_ids list(const char* key) { return keep(settings.value(key, json::array())); }

  tenon_forced forced_bos_;
  std::list<Tokens> lists_;
  std::vector<tenon_ids> bad_words_;
};

TEST_CASE("each rule and filter leaves the distribution that transformers' processors leave") {
  for (const json& entry : cases_with("probabilities")) {
    INFO(entry["model"] << entry["settings"]);
    Case test(entry);
    const Tokens tokens = entry["tokens"];
    auto rows = test.rig.cold_logits(joined(test.prompt, tokens));
    REQUIRE(test.rig.engine.start(test.sequence, test.prompt, test.max_tokens) == TENON_OK);
    for (std::size_t step = 0; step < tokens.size(); ++step) {
      CAPTURE(step);
      std::vector<float>& row = rows[test.sequence.length - 1];
      const std::vector<float> expected = entry["probabilities"][step];
      REQUIRE(tenon_probabilities(&test.rig.engine, &test.sequence, row.data()) == TENON_OK);
      CHECK(relative_error(row, expected) <= kExactTolerance);
      CHECK(std::ranges::equal(row, expected, [](float a, float b) { return (a == 0) == (b == 0); }));
      test.sequence.tokens[test.sequence.length++] = tokens[step];
    }
  }
}

TEST_CASE("greedy decoding under each rule gives transformers' tokens and log-probabilities") {
  for (const json& entry : cases_with("probabilities")) {
    if (entry["settings"].contains("temperature")) continue;
    INFO(entry["model"] << entry["settings"]);
    Case test(entry);
    const Tokens tokens = entry["tokens"];
    std::vector<float> log_probabilities(test.max_tokens);
    test.sequence.log_probabilities = log_probabilities.data();
    REQUIRE(test.rig.engine.generate(test.sequence, test.prompt, test.max_tokens) == TENON_OK);
    REQUIRE(result_of(test.sequence) == tokens);
    for (std::size_t step = 0; step < tokens.size(); ++step) {
      const float expected = entry["probabilities"][step][tokens[step]];
      CHECK(std::abs(log_probabilities[step] - std::log(expected)) <= kExactTolerance);
    }
  }
}

TEST_CASE("beam search gives transformers' sequences and scores") {
  for (const json& entry : cases_with("sequences")) {
    INFO(entry["model"] << entry["settings"]);
    Case test(entry);
    tenon_beams beams = test.rig.beams(test.sequence, test.settings["num_beams"]);
    beams.length_penalty = test.settings.value("length_penalty", 1.0F);
    beams.renormalize_logits = test.settings.value("renormalize_logits", false) ? 1 : 0;
    const json early = test.settings.value("early_stopping", json(false));
    if (early == true) beams.early_stopping = TENON_EARLY_STOPPING_TRUE;
    if (early == "never") beams.early_stopping = TENON_EARLY_STOPPING_NEVER;
    REQUIRE(test.rig.engine.search(test.sequence, test.prompt, test.max_tokens, beams) == TENON_OK);

    std::vector<Tokens> sequences;
    std::vector<float> scores;
    for (const tenon_hypothesis& result : hypotheses(beams)) {
      sequences.emplace_back(result.tokens.data, result.tokens.data + result.tokens.count);
      scores.push_back(result.score);
    }
    CHECK(result_of(test.sequence) == sequences.at(0));
    CHECK(relative_error(scores, entry["scores"].get<std::vector<float>>()) <= kExactTolerance);
    // Several forced EOS ids tie, and transformers leaves the order of a tie open.
    std::vector<Tokens> expected = entry["sequences"];
    if (test.settings.contains("forced_eos_token_id")) {
      for (auto* all : {&sequences, &expected}) {
        for (Tokens& tokens : *all) std::ranges::replace(std::span(tokens).last(1), 9, 2);
      }
    }
    CHECK(sequences == expected);
  }
}

}  // namespace
}  // namespace tenon::test
