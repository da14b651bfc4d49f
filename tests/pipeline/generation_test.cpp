#include <catch2/generators/catch_generators.hpp>

#include "tests/pipeline/common.h"

namespace tenon::test {
namespace {

/// A tiny checkpoint under other defaults for decoding.
struct Configured {
  Configured(const std::string& name, const json& settings) : checkpoint(name) {
    codegen::write_file(checkpoint.path() / "generation_config.json", settings.dump());
  }
  [[nodiscard]] Words run() const { return {"run", checkpoint.path(), "--ids", "7,11,7,11,20"}; }

  EditedCheckpoint checkpoint;
};

/// Without an EOS, it gives all the tokens that are asked for.
Words spell(const std::string& prompt, int tokens = 24) {
  return on_speller("run") + Words{"--prompt", prompt, "--max-tokens", std::to_string(tokens), "--ban", "2"};
}

TEST_CASE("generation_config.json gives the tokens that it gives in transformers") {
  for (const json& stored : stored_cases("generation")) {
    CAPTURE(stored["settings"].dump().substr(0, 200));
    const json result = result_of(Configured(stored["checkpoint"], stored["settings"]).run());
    CHECK(result["ids"] == stored["ids"]);
    if (stored.contains("score")) {
      CHECK(relative_error(std::vector<float>{result["score"]}, std::vector<float>{stored["score"]}) <=
            kExactTolerance);
    }
  }
}

TEST_CASE("flags override the checkpoint, and mean what its keys mean") {
  const json cases = stored_cases("generation");
  const Configured sampling("llama_f16_tied", {{"eos_token_id", 2}, {"do_sample", true}, {"max_length", 99}});
  CHECK(result_of(sampling.run() + Words{"--temperature", "0", "--max-tokens", "7"})["ids"] ==
        cases[0]["ids"]);
  for (const Words& only_the_best : {Words{"--top-k", "1"}, Words{"--top-p", "0"}, Words{"--min-p", "1"}}) {
    CHECK(result_of(sampling.run() + only_the_best + Words{"--max-tokens", "9"})["ids"] == cases[4]["ids"]);
  }

  json settings = cases[6]["settings"];
  settings.merge_patch({{"num_beams", 2}, {"length_penalty", 0}, {"no_repeat_ngram_size", nullptr}});
  const Configured beams("marian_copies", settings);
  CHECK(result_of(beams.run() + Words{"--beams", "3", "--length-penalty", "2", "--no-repeat-ngram",
                                      "2"})["ids"] == cases[6]["ids"]);
  CHECK_FALSE(result_of(beams.run() + Words{"--temperature", "0"}).contains("score"));
  check_refused(beams.run() + Words{"--logprobs"}, "does not go with log-probabilities");
  check_refused(beams.run() + Words{"--beams", "2", "--temperature", "1"}, "does not go with sampling");
  check_refused(beams.run() + Words{"--state", beams.checkpoint.path() / "state"}, "without an encoder");
}

TEST_CASE("a key of generation_config.json that is not honoured is refused by name") {
  const auto [settings, message] = GENERATE(table<std::string, std::string>({
      {R"({"sequence_bias": [[[3], 1.5]]})", "sequence_bias is"},
      {R"({"encoder_no_repeat_ngram_size": 3})", "encoder_no_repeat_ngram_size is 3"},
      {R"({"num_return_sequences": 2})", "num_return_sequences is 2"},
      {R"({"cache_implementation": "quantized"})", "cache_implementation is"},
      {R"({"is_assistant": true})", "is_assistant is true"},
      {R"({"token_healing": true})", "token_healing is true"},
      {R"({"do_sample": true, "typical_p": 0.5})", "typical_p is 0.5"},
      {R"({"num_beams": "four"})", "num_beams must be"},
      {R"({"num_beams": 1025})", "num_beams must be from 1 to 1024"},
      {R"({"forced_bos_token_id": 131})", "forced_bos_token_id has the token id 131"},
      {R"({"forced_eos_token_id": 131})", "forced_eos_token_id has the token id 131"},
      {R"({"bad_words_ids": [[3, 131]]})", "bad_words_ids has the token id 131"},
      {R"({"stop_strings": "."})", "stop_strings need a tokenizer"},
  }));
  json all = json::parse(settings);
  all["eos_token_id"] = 2;
  check_refused(Configured("llama_f16_tied", all).run(), message);
}

TEST_CASE("a trained model continues a prompt in words, and --ids prints the ids first") {
  require_tokenizers();
  const Words run{"run", shared_data("stories260K"), "--max-tokens", "7"};
  const Outcome outcome = require_tenon(run + Words{"--prompt", "Once upon a"});
  CHECK(outcome.out == " time, there was a little g\n");
  CHECK_THAT(outcome.err, ContainsSubstring("7 tokens in") && ContainsSubstring("tokens/s"));
  CHECK(require_tenon(run + Words{"--ids", "1"}).out ==
        "403 407 261 378 432 383 286\nOnce upon a time, there was\n");

  // "there w" ends inside one token, and "time." is held back for a while and then let through.
  const Words stopped = run + Words{"--prompt", "Once upon a", "--stop", "here w", "--stop", "time."};
  CHECK(require_tenon(stopped).out == " time, t\n");
  const json result = result_of(stopped);
  CHECK(result["stop"] == "string");
  CHECK(result["ids"] == json{378, 432, 383, 286});
}

TEST_CASE("a sample tells its seed, which repeats it") {
  const Words sample = spell("a", 60) + Words{"--temperature", "3"};
  const json first = result_of(sample);
  CHECK(result_of(sample)["ids"] != first["ids"]);
  CHECK(result_of(sample + Words{"--seed", first["seed"].dump()}) == first);
}

TEST_CASE("a sampling flag samples although the checkpoint's temperature is 0") {
  const auto sample = [](int temperature) {
    const Configured greedy("llama_f16_tied", {{"eos_token_id", 2}, {"temperature", temperature}});
    return result_of(greedy.run() + Words{"--top-k", "99", "--seed", "1", "--max-tokens", "20"})["ids"];
  };
  CHECK(sample(0) == sample(1));
}

TEST_CASE("forced tokens come first, banned ones never, and an EOS only after --min-tokens") {
  const Words run = on_speller("run") + Words{"--prompt", "a", "--max-tokens", "6"};
  CHECK(result_of(run + Words{"--force", "13,14,2"})["text"] == "hi");
  Words only_two = run + Words{"--min-tokens", "3", "--no-repeat-ngram", "4"};
  for (int id = 0; id < 32; ++id) {
    if (id != 2 && id != 9) only_two = only_two + Words{"--ban", std::to_string(id)};
  }
  CHECK(result_of(only_two + Words{"--ban", "9,9,9,9"})["ids"] == json{9, 9, 9, 2});
  check_refused(run + Words{"--ban", "32"}, "the token id 32 at position 0 of --ban");
  check_refused(run + Words{"--length-penalty", "2"}, "needs --beams");
  check_refused({"run", "toy", "--prompt", "cat"}, "needs a tokenizer");
  check_refused(spell(""), "the prompt is empty");
  check_refused(spell(std::string(129, 'a')), "it has 129 tokens, and the model's context is 128");
}

TEST_CASE("a limit that no flag names makes room for --min-tokens and --force") {
  const Configured brief("llama_f16_tied", {{"eos_token_id", 2}, {"max_new_tokens", 2}});
  CHECK(result_of(brief.run() + Words{"--min-tokens", "5"})["ids"].size() == 5);
  CHECK(result_of(brief.run() + Words{"--force", "5,6,7"})["ids"] == json{5, 6, 7});
  const Configured ending("llama_f16_tied",
                          {{"eos_token_id", 2}, {"forced_eos_token_id", 2}, {"max_length", 6}});
  CHECK(result_of(ending.run() + Words{"--force", "5,6,7"})["ids"] == json{5, 6, 7, 2});
}

TEST_CASE("a batch says how many of its answers were cut") {
  const ScratchFolder folder;
  codegen::write_file(folder / "lines", "a\n\nb\n");
  const Words run = on_speller("run") + Words{"--batch-file", folder / "lines", "--max-tokens", "2"};
  CHECK_THAT(require_tenon(run + Words{"--ban", "2"}).err, ContainsSubstring("2 of the answers stopped"));
  CHECK_THAT(require_tenon(run + Words{"--force", "2"}).err, !ContainsSubstring("stopped"));
}

TEST_CASE("a source counts as the prompt, and a draft model takes as long a one as the model") {
  const std::string t5 = fixture("t5_tied");
  std::string ids = "7";
  for (int more = 0; more < 530; ++more) ids += ",7";
  const json result =
      result_of({"run", t5, "--context", "531", "--ids", ids, "--max-tokens", "4", "--draft", t5});
  CHECK(result["prompt_tokens"] == 531);
  CHECK(result["accepted"] > 0);
}

TEST_CASE("log-probabilities are those of the logits that are not suppressed") {
  const json result = result_of({"run", "toy", "--ids", "0,1,2", "--max-tokens", "1", "--logprobs"});
  double total = 0;
  for (const double logit : {2, 2, 3, 1, -1}) total += std::exp(logit);  // The toy suppresses id 0.
  CHECK(std::abs(result["logprobs"].at(0).get<double>() - (3 - std::log(total))) <= kExactTolerance);
}

TEST_CASE("speculation changes no token") {
  const json plain = result_of(spell("abc", 100));
  const json looked_up = result_of(spell("abc", 100) + Words{"--lookup"});
  CHECK(looked_up["ids"] == plain["ids"]);
  CHECK(looked_up["accepted"] > 0);

  const Words run = Words{"run", fixture("llama_f16_tied"), "--ids", "7,11,7,11,20", "--max-tokens", "7"};
  const json drafted = result_of(run + Words{"--draft", fixture("llama_f16_tied"), "--draft-tokens", "2"});
  CHECK(drafted["ids"] == stored_cases("generation")[0]["ids"]);
  CHECK(drafted["accepted"] == 4);
  check_refused(run + Words{"--draft", "toy"}, "the draft model has a vocabulary of 6");
}

TEST_CASE("a batch file gives each line its own answer, in order") {
  const ScratchFolder folder;
  // Long prompts fill the context sooner, so later lines overtake earlier ones.
  const Words prompts{"one", std::string(125, 'b'), "", "one more", std::string(120, 'c') + "at", "one"};
  std::string lines;
  for (const std::string& prompt : prompts) lines += prompt + "\r\n";
  codegen::write_file(folder / "prompts", lines);
  const Words how = GENERATE(Words{"--temperature", "0"},
                             Words{"--temperature", "2", "--seed", "5", "--lookup"}, Words{"--beams", "2"});
  const Words batch =
      on_speller("run") + how +
      Words{"--batch-file", folder / "prompts", "--batch", "3", "--max-tokens", "24", "--ban", "2"};

  const std::vector<json> results = json_lines(require_tenon(batch + Words{"--json"}).out);
  REQUIRE(results.size() == prompts.size());
  for (std::size_t line = 0; line < prompts.size(); ++line) {
    CHECK(results[line]["ids"] ==
          (prompts[line].empty() ? json::array() : result_of(spell(prompts[line]) + how)["ids"]));
  }
  CHECK(results[1]["stop"] == "context");

  codegen::write_file(folder / "prompts", "one\ntwo\n" + std::string(129, 'a') + "\nfour\n");
  const Outcome refused = run_tenon(batch + Words{"--force", "5,5"});
  CHECK(refused.exit_code == 2);
  CHECK(std::ranges::count(refused.out, '\n') == 2);
  CHECK(refused.out.starts_with("\\n\\n"));
  CHECK_THAT(refused.err, ContainsSubstring("prompts, line 3: the prompt is too long"));
}

TEST_CASE("a saved state spares the prefix that two commands share, and changes no result") {
  const ScratchFolder folder;
  const Words state{"--state", folder / "state", "--logprobs"};
  CHECK(result_of(spell("the long start. one") + state)["reused_tokens"] == 0);
  const json warm = result_of(spell("the long start. two") + state);
  CHECK(warm["reused_tokens"] == 16);
  CHECK(warm["logprobs"] == result_of(spell("the long start. two") + Words{"--logprobs"})["logprobs"]);

  const std::string whole = codegen::read_file(folder / "state");
  const auto check_kept = [&](const std::string& bytes, const Words& run, const std::string& cause) {
    codegen::write_file(folder / "state", bytes);
    check_refused(run + state, cause);
    CHECK(codegen::read_file(folder / "state") == bytes);
  };
  check_kept("my only copy of something important", spell("a"), "is not a saved state");
  check_kept(whole, {"run", "toy", "--ids", "0"}, "other weights");
  check_kept(whole.substr(0, whole.size() - 1), spell("a"), "cut short or damaged");
  check_kept(std::string(whole).replace(24, 1, "\x01"), spell("a"), "cut short or damaged");  // The first id.
  require_tenon(spell("a", 1) + Words{"--state", folder / "other"});
  constexpr int kHeaderBytes = 24;
  const std::size_t ids_bytes = sizeof(std::int32_t) * (warm["prompt_tokens"].get<int>() + 23);
  const std::string one_id =
      codegen::read_file(folder / "other").substr(0, kHeaderBytes + sizeof(std::int32_t));
  check_kept(one_id + whole.substr(kHeaderBytes + ids_bytes), spell("a"),
             "cut short or damaged");  // Each part is whole.
  check_refused(spell("a") + Words{"--state", folder / "absent/state"}, "cannot write");
}

TEST_CASE("a file that --state wrote in format version 1 still opens") {
  const ScratchFolder folder;
  fs::copy_file(source_path("tests/runtime/samples/toy_run.v1"), folder / "state");
  const json result = result_of({"run", "toy", "--ids", "0,1,2,3", "--state", folder / "state"});
  CHECK(result["reused_tokens"] == 3);
  CHECK(result["ids"] == std::vector{5});
}

TEST_CASE("score reads words, and with --slide goes over many contexts") {
  std::string text;
  std::string ids;
  for (int index = 0; index < 700; ++index) {
    text += static_cast<char>('a' + (index * index % 26));
    ids += std::to_string(6 + (index * index % 26)) + ' ';
  }
  const ScratchFolder folder;
  codegen::write_file(folder / "ids", ids);
  const json windows = result_of(on_speller("score") + Words{"--prompt", text});
  CHECK(windows == result_of(on_speller("score") + Words{"--ids-file", folder / "ids"}));
  CHECK(windows["tokens"] == 700 - 6);
  CHECK(result_of(on_speller("score") + Words{"--prompt", text, "--slide"})["tokens"] == 699);
}

TEST_CASE("score's divergence is that of the two models' logits") {
  const std::vector<float> ids{6, 7, 8, 20, 3, 31};
  const Words exact{speller(), "--random-weights", "1"};
  const Words rounded = exact + Words{"--precision", "int4"};
  const auto log_probabilities = [&](const Words& model) {
    const std::vector<float> logits = evaluate(model, {{"input_ids", {{6}, ids}}}).at("logits").values;
    std::vector<double> values;
    for (std::size_t place = 0; place < std::size_t{5} * 32; ++place) {
      double total = 0;
      for (const float logit : std::span(logits).subspan(place / 32 * 32, 32))
        total += std::exp(double{logit});
      values.push_back(logits[place] - std::log(total));
    }
    return values;
  };
  const std::vector<double> p = log_probabilities(exact);
  const std::vector<double> q = log_probabilities(rounded);
  double expected = 0;
  for (std::size_t place = 0; place < p.size(); ++place)
    expected += std::exp(p[place]) * (p[place] - q[place]) / 5;

  const ScratchFolder folder;
  codegen::write_file(folder / "ids", "6 7 8 20 3 31");
  const double kl = result_of(Words{"score"} + rounded + Words{"--ids-file", folder / "ids"})["kl"];
  CHECK(expected > 1e-4);
  CHECK(std::abs(kl - expected) <= kExactTolerance * expected);
}

TEST_CASE("the text example prints what the command prints") {
  if (std::string_view(TENON_TEXT_EXAMPLE).empty()) SKIP("the example was built for another checkpoint");
  const std::string expected =
      require_tenon(on_speller("run") + Words{"--prompt", "a cat", "--max-tokens", "40"}).out;
  CHECK(expected.size() > 5);
  CHECK(run_program({TENON_TEXT_EXAMPLE, "a cat"}).out == expected);
}

}  // namespace
}  // namespace tenon::test
