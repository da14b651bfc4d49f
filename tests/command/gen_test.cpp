#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>
#include <regex>

#include "tests/support/support.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using codegen::read_file;
using codegen::write_file;

constexpr std::string_view kScaled = R"(#include "dsl/tenon.h"
#include "factor.h"
constexpr auto scaled(tenon::Scope p) {
  using A = tenon::model<2>;
  return tenon::input<A>(p, "x") * tenon::parameter<A>(p / "w") * kFactor;
}
constexpr auto graph = tenon::encoder_of<scaled>();
)";

TEST_CASE("generated/ is what the generator writes today, whichever compiler traces the declarations") {
  const std::string compiler = GENERATE(TENON_GCC, TENON_CLANG);
  if (!fs::exists(compiler)) SKIP("a compiler is not installed: " << compiler);
  const ScratchFolder folder;
  for (const char* model : {"toy", "seq2seq512", "decoder4096"}) {
    require_tenon({"gen", model, "--no-weights", "-o", folder.path()}, {"TENON_CXX=" + compiler});
  }
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 6);
  for (const fs::path& file : fs::directory_iterator(folder.path())) {
    INFO("run scripts/regenerate: " << file.filename());
    CHECK((read_file(file) == read_file(source_path("generated" / file.filename()))));
  }
}

TEST_CASE("the source for 2 layers is that for 32, but for its numbers") {
  const ScratchFolder folder;
  require_tenon({"gen", "decoder4096", "-D", "LAYERS=2", "--no-weights", "-o", folder.path()});
  const auto without_numbers = [](const fs::path& file) {
    return std::regex_replace(read_file(file), std::regex("0x[0-9a-f]+|[0-9]+"), "0");
  };
  CHECK_THAT(read_file(folder / "decoder4096.cpp"), ContainsSubstring("layer < 2;"));
  CHECK(without_numbers(folder / "decoder4096.cpp") ==
        without_numbers(source_path("generated/decoder4096.cpp")));
}

TEST_CASE("gen states the bytes of the image that it writes, and may write over its own files") {
  const ScratchFolder folder;
  require_tenon({"gen", "toy", "-o", folder.path()});
  const nlohmann::json result = require_tenon({"gen", "toy", "-o", folder.path(), "--json"}).json();
  CHECK(result["weights_bytes"] == fs::file_size(folder / "toy.weights"));
  CHECK_THAT(read_file(folder / "toy.h"),
             ContainsSubstring("TOY_STATE_BYTES " + result["state_bytes"].dump()) &&
                 ContainsSubstring("TOY_SCRATCH_BYTES " + result["scratch_bytes"].dump()));
}

TEST_CASE("gen never overwrites a file that it did not write") {
  const std::string name = GENERATE("toy.cpp", "toy.h", "toy.weights");
  const ScratchFolder folder;
  write_file(folder / name, "mine");
  const Outcome outcome = run_tenon({"gen", "toy", "-o", folder.path()});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(name));
  CHECK(read_file(folder / name) == "mine");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("the cache notices a changed header and changed weights, in a folder with an awkward name") {
  const ScratchFolder scratch;
  const fs::path folder = scratch / "it's \"模型\" $x #1";
  fs::create_directory(folder);
  write_file(folder / "scaled.cpp", kScaled);
  const auto result = [&] {
    return evaluate({folder / "scaled.cpp", "--weights", folder / "w"}, {{"x", {{2}, {1, 10}}}})
        .at("output")
        .values;
  };

  write_file(folder / "factor.h", "constexpr int kFactor = 2;");
  codegen::write_safetensors(folder / "w", {{"w", {{2}, {1, 1}}}});
  CHECK(result() == std::vector<float>{2, 20});
  write_file(folder / "factor.h", "constexpr int kFactor = 3;");
  CHECK(result() == std::vector<float>{3, 30});
  codegen::write_safetensors(folder / "w", {{"w", {{2}, {1, -1}}}});
  CHECK(result() == std::vector<float>{3, -30});
}

TEST_CASE("names from a declaration stay text in generated source") {
  const ScratchFolder folder;
  write_file(folder / "2 names.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto names(Scope p) {
  const auto x = input<seq<3>, model<70>>(p, "int") * parameter<model<70>>(p / "a\n#error b */ \\");
  return tap("\"); abort(); // \\", named("row", x * x) + named("for_lanes", mean<model<70>>(x)) + input<>(p, "seq_length"));
}
constexpr auto graph = decoder_of<names>();
)");
  const nlohmann::json result =
      require_tenon({"verify", folder / "2 names.cpp", "--random-weights", "1", "--json"}).json();
  CHECK(result["values"][0]["name"] == "\"); abort(); // \\.0");
}

}  // namespace
}  // namespace tenon::test
