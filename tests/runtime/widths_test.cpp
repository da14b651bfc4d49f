#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/support/support.h"

namespace tenon::test {
namespace {

TEST_CASE("no extent from 1 to 67 reads the NaNs after it") {
  Tensor rows{{1, 67, 68}, {}};
  for (int extent = 1; extent <= 67; ++extent) {
    // All are negative, so the zeros that fill a vector would win a maximum.
    for (int place = 0; place < 68; ++place)
      rows.values.push_back(place < extent ? -2 + std::sin(static_cast<float>(place)) : NAN);
  }
  const ScratchFolder folder;
  codegen::write_safetensors(folder / "rows", {{"rows", rows}});
  require_tenon({"verify", source_path("tests/runtime/tails.cpp"), "--inputs", folder / "rows"});
}

TEST_CASE("a quantised product of width 96 is as close to the interpreter as its bits allow") {
  // Rounding errs by 0.011 and 0.085 of a typical output. The largest of each is about four typical ones.
  const auto [format, tolerance] = GENERATE(std::pair{"FORMAT=int8", 0.02}, std::pair{"FORMAT=int4", 0.15});
  const nlohmann::json result = require_tenon({"verify", source_path("tests/runtime/width_96.cpp"), "-D",
                                               format, "--random-weights", "1", "--json"})
                                    .json();
  CHECK(result["values"][0]["error"] <= tolerance);
}

}  // namespace
}  // namespace tenon::test
