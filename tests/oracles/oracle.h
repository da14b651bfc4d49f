// Running the cases that make_fixtures.py stores.
#pragma once

#include <string>
#include <vector>

#include "tests/support/support.h"

namespace tenon::test {

inline fs::path fixture(const std::string& name) { return source_path("tests/oracles/fixtures") / name; }

/// Tenon's logits and the oracle's, at the same places.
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
  const std::vector<float>& logits = outputs.at("logits").values;
  Comparison result{.actual = {}, .expected = read_tensors(file).at("logits").values};
  for (std::size_t sample = 0; sample < result.expected.size(); ++sample) {
    result.actual.push_back(logits.at(sample * logits.size() / result.expected.size()));
  }
  return result;
}

}  // namespace tenon::test
