#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/support.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::string>;

/// `gen` for a Llama of 260,000 parameters and a context of 512.
class Llama {
 public:
  Llama() {
    codegen::write_file(folder_ / "config.json",
                        R"({"model_type": "llama", "hidden_size": 64, "intermediate_size": 172,
      "num_hidden_layers": 5, "num_attention_heads": 8, "num_key_value_heads": 4, "vocab_size": 512,
      "max_position_embeddings": 512, "tie_word_embeddings": true})");
  }

  [[nodiscard]] fs::path output() const { return folder_ / "out"; }

  [[nodiscard]] Outcome gen(const Words& flags) const {
    Words words{"gen", folder_.path(), "--random-weights", "1", "--no-weights", "--json", "-o", output()};
    words.insert(words.end(), flags.begin(), flags.end());
    return run_tenon(words);
  }

 private:
  ScratchFolder folder_;
};

int ram_of(const Outcome& outcome) {
  return outcome.json()["state_bytes"].get<int>() + outcome.json()["scratch_bytes"].get<int>();
}

TEST_CASE("a RAM budget gives the largest chunk that fits, to the byte") {
  const Llama llama;
  const int needed = ram_of(llama.gen({"--chunk", "37"}));
  CHECK(llama.gen({"--ram", std::to_string(needed)}).json()["chunk"] == 37);
  CHECK(llama.gen({"--ram", std::to_string(needed - 1)}).json()["chunk"] == 36);
  CHECK(llama.gen({"--ram", "64M"}).json()["chunk"] == 512);

  const Outcome fixed = llama.gen({"--ram", std::to_string(needed - 1), "--chunk", "37"});
  CHECK(fixed.exit_code == 2);
  CHECK_THAT(fixed.err, ContainsSubstring("1 bytes more RAM") && ContainsSubstring("--chunk 1"));
}

TEST_CASE("a microcontroller gets a small chunk by default") {
  const Llama llama;
  CHECK(llama.gen({"--target", "cortex-m4"}).json()["chunk"] == 4);
  CHECK(llama.gen({"--target", "cortex-m4", "--chunk", "37"}).json()["chunk"] == 37);
  CHECK(llama.gen({}).json()["chunk"] == 512);
}

TEST_CASE("an encoder that does not fit whole goes in chunks") {
  const ScratchFolder folder;
  const auto gen = [&](const char* flag, const std::string& value) {
    return require_tenon({"gen", source_path("examples/from-pytorch/vibration.cpp"), "--no-weights", "--json",
                          "-o", folder.path(), flag, value});
  };
  const int whole = ram_of(gen("--ram", "1M"));
  const Outcome fitted = gen("--ram", std::to_string(whole * 3 / 4));
  CHECK(ram_of(fitted) <= whole * 3 / 4);
  CHECK(gen("--chunk", fitted.json()["chunk"].dump()).json() == fitted.json());
}

TEST_CASE("no chunk takes more scratch than a whole pass") {
  const ScratchFolder folder;
  const auto scratch = [&](int chunk) {
    return require_tenon({"gen", source_path("examples/from-pytorch/vibration.cpp"), "--no-weights", "--json",
                          "-o", folder.path(), "--chunk", std::to_string(chunk)})
        .json()["scratch_bytes"];
  };
  const nlohmann::json whole = scratch(1000);
  for (int chunk = 1; chunk < 30; chunk += 3) CHECK(scratch(chunk) <= whole);
}

TEST_CASE("a model over its budget gets a table and no files, and each remedy fits") {
  const Llama llama;
  const Words budget{"--ram", "128K", "--flash", "512K"};
  const Outcome refusal = llama.gen(budget);
  REQUIRE(refusal.exit_code == 2);
  CHECK(!fs::exists(llama.output()));

  const nlohmann::json least = llama.gen({"--chunk", "1"}).json();
  for (const char* key : {"weights_bytes", "state_bytes", "scratch_bytes"}) {
    CHECK_THAT(refusal.err, ContainsSubstring(' ' + least[key].dump() + '\n'));
  }

  std::istringstream lines(refusal.err.substr(refusal.err.find("would fit:\n") + 11));
  int remedies = 0;
  for (std::string line; std::getline(lines, line); ++remedies) {
    CAPTURE(line);
    std::istringstream words(line);
    Words flags = budget;
    flags.insert(flags.end(), std::istream_iterator<std::string>(words), {});
    const Outcome outcome = llama.gen(flags);
    REQUIRE(outcome.exit_code == 0);
    CHECK(ram_of(outcome) <= 128 * 1024);
    CHECK(outcome.json()["weights_bytes"] <= 512 * 1024);
  }
  CHECK(remedies >= 2);
}

TEST_CASE("no remedy puts an end to an endless stream") {
  const ScratchFolder folder;
  const Outcome outcome = run_tenon(
      {"gen", source_path("tests/runtime/banded.cpp"), "--no-weights", "--ram", "40K", "-o", folder.path()});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, !ContainsSubstring("--context"));
}

TEST_CASE("a budget that nothing meets says so, and one that is no size is refused") {
  const Llama llama;
  CHECK_THAT(llama.gen({"--flash", "10K"}).err, ContainsSubstring("no precision or context fits"));
  for (const char* size : {"lots", "-1", "12Q"}) {
    CAPTURE(size);
    CHECK(llama.gen({"--ram", size}).exit_code == 2);
  }
}

TEST_CASE("a budget for a microcontroller is refused where its code and stack cannot be counted") {
  const ScratchFolder folder;
  const Words gen{"gen", "toy", "--target", "cortex-m4", "-o", folder / "out"};
  require_tenon(gen);  // With no PATH, the declaration must come from the cache.
  Words budgeted = gen;
  budgeted.insert(budgeted.end(), {"--ram", "8K"});
  const Outcome outcome = run_tenon(budgeted, {"PATH=" + folder.path().string(), "TENON_CROSS_CXX="});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("a budget counts code and stack"));
}

TEST_CASE("weights that no program can link are refused before they are packed") {
  const ScratchFolder folder;
  const Outcome outcome =
      run_tenon({"gen", "decoder4096", "--random-weights", "1", "--link-weights", "-o", folder / "out"});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("drop --link-weights"));
  CHECK_FALSE(fs::exists(folder / "out"));
}

}  // namespace
}  // namespace tenon::test
