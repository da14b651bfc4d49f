#include "codegen/targets.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <random>

#include "codegen/interpreter.h"
#include "tests/command/products.h"
#include "tests/support/support.h"

namespace tenon::test {
namespace {

/// The root mean square error that rounding predicts, as a share of the output's, with a fifth to spare.
const std::map<std::string, double> allowed_errors{
    {"exact", 1e-6},
    {"bf16", 0.003},              // Two operands of 8 bits: 0.0017 each.
    {"int8", 0.013},              // Steps of 1/127 of peaks near 3.8 and 3 deviations: 0.0086 and 0.0068.
    {"int4", 0.1},                // 16 levels on a normal distribution, fitted to each 32: 0.085.
    {"int4_table", 0.1},          // The same.
    {"narrow_attention", 0.003},  // Weights and values of 8 bits.
};

double rms_error(const std::vector<float>& actual, const std::vector<double>& expected) {
  REQUIRE(actual.size() == expected.size());
  double error = 0;
  double size = 0;
  for (std::size_t place = 0; place < actual.size(); ++place) {
    error += std::pow(actual[place] - expected[place], 2);
    size += std::pow(expected[place], 2);
  }
  return std::sqrt(error / size);
}

TEST_CASE("on every target, each format is as close to the interpreter as its bits allow") {
  const std::string target = GENERATE("native", "avx2", "portable", "scalar");
  if (!codegen::find_target(target).runs_here) SKIP("this processor does not run " << target);
  // Few rows take weights straight from the image; more go block by block.
  for (const std::int64_t rows : {1, 8, 23}) {
    std::mt19937 random(rows);
    Tensors inputs{{"x", {{rows, 4501}, {}}}, {"input_ids", {{rows}, {}}}};
    for (std::int64_t place = 0; place < rows * 4501; ++place) {
      inputs["x"].values.push_back((static_cast<float>(random() % 65'536) / 32'768) - 1);
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      inputs["input_ids"].values.push_back(static_cast<float>(36 - row));
    }
    codegen::Arrays arrays;
    for (const auto& [name, tensor] : inputs) {
      arrays[name] = {rows, {tensor.values.begin(), tensor.values.end()}};
    }

    const codegen::Arrays expected =
        codegen::Interpreter(codegen::import_graph(graph), codegen::RandomWeights(1), arrays).run();
    const Tensors actual = evaluate(
        {source_path("tests/command/products.cpp"), "--random-weights", "1", "--target", target}, inputs);
    for (const auto& [name, allowed] : allowed_errors) {
      CAPTURE(target, rows, name);
      CHECK(rms_error(actual.at(name).values, expected.at(name).values) <= allowed);
    }
  }
}

}  // namespace
}  // namespace tenon::test
