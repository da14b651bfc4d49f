#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>
#include <regex>

#include "tests/oracles/oracle.h"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using codegen::read_file;
using codegen::write_file;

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

TEST_CASE("the source for 2 layers is that for 48, but for its numbers") {
  const auto without_numbers = [](const std::string& layers) {
    const std::string source = generated_source({"decoder4096", "-D", "LAYERS=" + layers});
    CHECK_THAT(source, ContainsSubstring("layer < " + layers + ";"));
    return std::regex_replace(source, std::regex("0x[0-9a-f]+|[0-9]+"), "0");
  };
  CHECK(without_numbers("2") == without_numbers("48"));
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
  const std::string name = GENERATE("toy.cpp", "toy.h", "toy.weights", "toy.tenon.flags", "toy.tenon.d");
  const ScratchFolder folder;
  write_file(folder / name, "mine");
  const Outcome outcome = run_tenon({"gen", "toy", "--for-build-system", "-o", folder.path()});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(name));
  CHECK(read_file(folder / name) == "mine");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a build system learns of a link that turns to other weights, and of a new file in a checkpoint") {
  const ScratchFolder folder;
  fs::create_directory(folder / "links");
  fs::create_directory_symlink(fixture("llama_f16_tied"), folder / "links/current");
  require_tenon({"gen", folder / "links/current", "--for-build-system", "-o", folder / "out"});
  CHECK_THAT(read_file(folder / "out/llama.tenon.d"),
             ContainsSubstring("/links/current \\\n") && ContainsSubstring("/links\n"));
}

TEST_CASE("names from a declaration stay text in generated source and on the page") {
  const ScratchFolder folder;
  write_file(folder / "2 names.cpp", R"(#include "dsl/tenon.h"
using namespace tenon;
constexpr auto names(Scope p) {
  const auto x = input<seq<3>, model<70>>(p, "int") * parameter<model<70>>(p / "a\n#error b */ <blink> \\");
  return tap("\"); abort(); // \\", named("row", x * x) + named("for_lanes", mean<model<70>>(x)) + input<>(p, "seq_length"));
}
constexpr auto graph = decoder_of<names>();
)");
  const nlohmann::json result =
      require_tenon({"verify", folder / "2 names.cpp", "--random-weights", "1", "--json"}).json();
  CHECK(result["values"][0]["name"] == "\"); abort(); // \\.0");
  require_tenon({"explain", folder / "2 names.cpp", "--html", folder / "page.html"});
  CHECK_THAT(read_file(folder / "page.html"), ContainsSubstring("blink") && !ContainsSubstring("<blink"));
}

}  // namespace
}  // namespace tenon::test
