// Running the cases that make_fixtures.py stores.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "codegen/files.h"
#include "tests/support/support.h"

namespace tenon::test {

inline fs::path fixture(const std::string& name) { return source_path("tests/oracles/fixtures") / name; }

/// A copy of a fixture, under a config that the JSON merge patch `changes` has edited.
class EditedCheckpoint {
 public:
  explicit EditedCheckpoint(const std::string& name, const std::string& changes = "{}") {
    fs::copy(fixture(name), path());
    nlohmann::json config = nlohmann::json::parse(codegen::read_file(path() / "config.json"));
    config.merge_patch(nlohmann::json::parse(changes));
    codegen::write_file(path() / "config.json", config.dump());
  }

  [[nodiscard]] const fs::path& path() const { return folder_.path(); }

  void edit_tensors(const auto& edit) const {
    Tensors tensors = read_tensors(path() / "model.safetensors");
    edit(tensors);
    codegen::write_safetensors(path() / "model.safetensors", tensors);
  }

 private:
  ScratchFolder folder_;
};

/// Tenon's outputs and the oracle's, at the same places.
struct Comparison {
  std::vector<float> actual;
  std::vector<float> expected;

  [[nodiscard]] double error() const { return relative_error(actual, expected); }
};

/// `tenon eval` with `arguments` on a stored case. A case of a large model holds evenly spaced samples.
inline Comparison compare(const std::string& name, std::vector<std::string> arguments,
                          const std::vector<std::string>& environment = {}) {
  const fs::path file = fixture(name + ".safetensors");
  const ScratchFolder folder;
  arguments.insert(arguments.begin(), "eval");
  arguments.insert(arguments.end(), {"--inputs", file, "--outputs", folder / "outputs"});
  require_tenon(std::move(arguments), environment);

  const Tensors outputs = read_tensors(folder / "outputs");
  const auto& [port, output] = *outputs.begin();
  Comparison result{.actual = {}, .expected = read_tensors(file).at(port).values};
  for (std::size_t sample = 0; sample < result.expected.size(); ++sample) {
    result.actual.push_back(output.values.at(sample * output.values.size() / result.expected.size()));
  }
  return result;
}

inline void check_match(const std::string& name) {
  CHECK(compare(name, {fixture(name)}).error() <= kExactTolerance);
  CHECK(compare(name, {fixture(name), "--chunk", "1"}).error() <= kExactTolerance);
}

/// The bound is what rounding to nearest at the same widths costs in PyTorch. Tenon rounds other values (it
/// mixes inputs first), so its error is another draw of that size: half as much again allows for the draw,
/// while one lost bit would double it.
inline void check_costs_like_rounding(const std::string& name, const fs::path& checkpoint,
                                      const std::string& precision) {
  const Comparison logits = compare(name, {checkpoint, "--precision", precision});
  const auto distance = [&](const std::vector<float>& values) {
    REQUIRE(values.size() == logits.expected.size());
    double squares = 0;
    for (std::size_t place = 0; place < values.size(); ++place)
      squares += std::pow(values[place] - logits.expected[place], 2);
    return std::sqrt(squares);
  };
  const Tensors rounded = read_tensors(fixture(name + "_rounded.safetensors"));
  CHECK(distance(logits.actual) <= 1.5 * distance(rounded.at(precision).values));
  CHECK(logits.error() > kExactTolerance);  // The flag took effect.
}

inline void check_refused(const std::vector<std::string>& arguments, const std::string& message,
                          const std::vector<std::string>& environment = {}) {
  const Outcome outcome = run_tenon(arguments, environment);
  CAPTURE(arguments);
  CHECK(outcome.exit_code == 2);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, Catch::Matchers::ContainsSubstring(message));
}

/// The source that `tenon gen` writes. It names every tensor and holds the hash of the graph.
inline std::string generated_source(std::vector<std::string> arguments,
                                    const std::vector<std::string>& environment = {}) {
  const ScratchFolder folder;
  arguments.insert(arguments.begin(), {"gen", "--no-weights", "--name", "model", "-o", folder.path()});
  require_tenon(std::move(arguments), environment);
  return codegen::read_file(folder / "model.cpp");
}

}  // namespace tenon::test
