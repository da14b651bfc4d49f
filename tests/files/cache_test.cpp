// The cache never serves what an earlier state of things gave.
#include <regex>

#include "tests/pipeline/common.h"
#include "tests/support/scaled_model.h"

namespace tenon::test {
namespace {

using codegen::read_file;
using codegen::write_file;

TEST_CASE("the cache notices changed weights, headers, macros and declarations, under an awkward path") {
  const ScratchFolder scratch;
  const fs::path folder = scratch / "it's \"模型\" $x\t#1\\ 2";
  fs::create_directories(folder / "models");
  const auto declare = [&](const std::string& factor) {
    write_file(folder / "scaled.cpp",
               "#if __has_include(\"local.h\")\n#define FACTOR 6\n#else\n#include "
               "\"models/rope_scaling.h\"\n#endif\n#ifndef FACTOR\n#define FACTOR " +
                   factor + "\n#endif\n#include \"body.h\"\n");
  };
  const auto result = [&](const Words& flags = {}) {
    const Words model{folder / "scaled.cpp", "--weights", folder / "w"};
    return evaluate(model + flags, {{"x", {{2}, {1, 10}}}}).at("output").values;
  };

  declare("2");
  write_file(folder / "body.h", kScaled);
  codegen::write_safetensors(folder / "w", {{"w", {{2}, {1, 1}}}});
  CHECK(result() == std::vector<float>{1, 10});
  codegen::write_safetensors(folder / "other", {{"w", {{2}, {1, -1}}}});
  // The same file keeps its size and its time, as under `cp -p` or rsync.
  REQUIRE(run_in_shell(R"(cd "$DIR" && touch -r w other && cp -p other w)", {}, folder).exit_code == 0);
  CHECK(result() == std::vector<float>{1, -10});

  // The factor is folded into the packed weights.
  write_file(folder / "body.h",
             std::regex_replace(std::string(kScaled), std::regex("tenon::parameter.*\\)"), "($& * FACTOR)"));
  CHECK(result() == std::vector<float>{2, -20});
  CHECK(result({"-D", "FACTOR=3"}) == std::vector<float>{3, -30});
  declare("4");
  CHECK(result() == std::vector<float>{4, -40});
  write_file(folder / "models/rope_scaling.h", "#define FACTOR 5\n");  // It hides Tenon's.
  CHECK(result() == std::vector<float>{5, -50});
  write_file(folder / "local.h", "");
  CHECK(result() == std::vector<float>{6, -60});
}

TEST_CASE("the cache notices another option, instruction set, compiler and Tenon, and else does no work") {
  const ScratchFolder folder;
  const auto install_compiler = [&](const fs::path& name = "compiler") {
    write_file(folder / name, "#!/bin/sh\nprintf x >>\"$0.log\"\nexec '" TENON_COMPILER "' \"$@\"\n");
    fs::permissions(folder / name, fs::perms::owner_all);
  };
  fs::create_directory(folder / "behind");
  const Words environment{"TENON_CACHE=" + (folder / "cache").string(),
                          "TENON_CXX=" + (folder / "compiler").string(),
                          "PATH=/usr/bin:/bin:" + (folder / "behind").string()};
  const auto compilations = [&](const Words& flags, const std::string& command = TENON_COMMAND) {
    write_file(folder / "compiler.log", "");
    CHECK(run_program(Words{command, "run", "toy", "--ids", "0,1,2"} + flags, environment)
              .out.starts_with("3 5\n"));
    return read_file(folder / "compiler.log").size();
  };
  const auto images = [&] {
    return require_tenon({"cache", "list", "--json"}, environment).json()["entries"].size();
  };

  install_compiler();
  CHECK(compilations({}) == 2);
  CHECK(compilations({}) == 0);
  CHECK(compilations({"--context", "5"}) == 1);
  CHECK(compilations({"--target", "scalar"}) == 1);  // `native` is only the name of the processor's target.
  install_compiler();
  CHECK(compilations({}) == 2);
  install_compiler("behind/compiler");  // As ccache would run it.
  CHECK(compilations({}) == 2);

  // Code is known by its text, and an image by the program that packed it.
  const std::size_t earlier = images();
  fs::copy(TENON_COMMAND, folder / "tenon");
  CHECK(compilations({}, folder / "tenon") == 0);
  CHECK(images() == earlier + 1);
}

TEST_CASE("a declaration that is replaced by an older file while it compiles is compiled again") {
  const ScratchFolder folder;
  write_file(folder / "model.cpp", kScaled);
  write_file(folder / "older", "#error replaced\n");
  write_file(folder / "compiler",
             "#!/bin/sh\n'" TENON_COMPILER "' \"$@\" && cd \"${0%/*}\" && cp -p older model.cpp\n");
  fs::permissions(folder / "compiler", fs::perms::owner_all);
  const Words environment{"TENON_CXX=" + (folder / "compiler").string()};
  const Words explain{"explain", folder / "model.cpp"};
  require_tenon(explain, environment);
  check_refused(explain, "replaced", environment);
}

TEST_CASE("a command that is killed while it packs leaves nothing that the next one uses") {
  const EditedCheckpoint llama("llama_f16_tied");
  const auto run = [](const fs::path& checkpoint) {
    return Words{"run", checkpoint, "--ids", "7,11,7", "--max-tokens", "6"};
  };
  const json expected = result_of(run(fixture("llama_f16_tied")))["ids"];
  // The copy's code is cached by now, and its image is not.
  CHECK(run_in_shell(R"(ulimit -c 0 -f 4 && exec "$@")", run(llama.path()), llama.path()).exit_code == -1);
  CHECK(result_of(run(llama.path()))["ids"] == expected);
}

}  // namespace
}  // namespace tenon::test
