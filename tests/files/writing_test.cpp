// What the command writes, and the cache that it loads code from.
#include <unistd.h>

#include <catch2/generators/catch_generators.hpp>

#include "tests/pipeline/common.h"

namespace tenon::test {
namespace {

using codegen::read_file;
using codegen::write_file;

Words run_toy() { return {"run", "toy", "--ids", "0"}; }

std::ptrdiff_t count_files(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), {});
}

TEST_CASE("writing follows a link, and keeps a private file private") {
  const ScratchFolder folder;
  fs::create_symlink("file", folder / "link");
  write_file(folder / "link", "first");
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder / "file", kPrivate);
  write_file(folder / "link", "second");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(read_file(folder / "file") == "second");
  CHECK(fs::status(folder / "file").permissions() == kPrivate);

  fs::create_symlink("loop", folder / "loop");
  CHECK_THROWS_WITH(write_file(folder / "loop", ""), ContainsSubstring("cannot write"));
}

TEST_CASE("a pipe that is named as an output is not replaced") {
  const ScratchFolder folder;
  REQUIRE(run_program({"mkfifo", folder / "pipe"}).exit_code == 0);
  check_refused({"explain", "toy", "--html", folder / "pipe"}, "pipe is not a regular file");
  CHECK(fs::is_fifo(folder / "pipe"));
}

TEST_CASE("a file that the command prints to is not replaced") {
  const ScratchFolder folder;
  write_file(folder / "log", "earlier");
  const Outcome outcome =
      run_in_shell(R"("$@" >>"$DIR/log")", {"explain", "toy", "--html", "/dev/stdout"}, folder.path());
  CHECK_THAT(outcome.err, ContainsSubstring("is where this command prints"));
  CHECK(read_file(folder / "log") == "earlier");
}

TEST_CASE("a file may have the longest name") {
  const ScratchFolder folder;
  write_file(folder / std::string(255, 'a'), "text");
  CHECK(read_file(folder / std::string(255, 'a')) == "text");
}

TEST_CASE("a result depends neither on stderr nor on a parent that ignores its children") {
  const ScratchFolder folder;
  const std::string expected = require_tenon(run_toy()).out;
  const Outcome outcome = run_in_shell(GENERATE(R"("$@" <&- 2>&-)", R"("$@" 2>/dev/full)",
                                                R"(TENON_CACHE="$DIR" env --ignore-signal=CHLD "$@")"),
                                       run_toy(), folder.path());
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.out == expected);
}

TEST_CASE("two writers of one file with the same process id do not mix their bytes") {
  const ScratchFolder folder;
  codegen::OutputFile slower(folder / "file");
  slower.write(0, std::as_bytes(std::span(std::string_view("slow"))));
  write_file(folder / "file", "a quick one");
  slower.commit();
  CHECK(read_file(folder / "file") == "slow");
}

TEST_CASE("a write that fails or is killed half way leaves the earlier files as they were") {
  const ScratchFolder folder;
  const std::string file = folder / "llama.weights";
  const Words llama{fixture("llama_f16_tied")};
  const Words command =
      GENERATE(true, false)
          ? Words{"gen"} + llama + Words{"-o", folder.path()}
          : Words{"run"} + llama + Words{"--ids", "1,2,3,4,5,6", "--max-tokens", "2", "--state", file};
  require_tenon(command);
  const std::string earlier = read_file(file);
  const std::ptrdiff_t files = count_files(folder.path());

  const Outcome outcome = run_in_shell(R"(trap "" XFSZ && ulimit -f 1 && "$@")", command, folder.path());
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("cannot write " + file));
  CHECK((read_file(file) == earlier));
  CHECK(count_files(folder.path()) == files);

  CHECK(run_in_shell(R"(ulimit -c 0 -f 1 && exec "$@")", command, folder.path()).exit_code == -1);
  CHECK((read_file(file) == earlier));
}

TEST_CASE("a result that cannot be printed is an error") {
  const ScratchFolder folder;
  write_file(folder / "log", "");
  const Outcome outcome =
      run_in_shell(R"("$@" 1<"$DIR/log")", {"gen", "toy", "-o", folder.path()}, folder.path());
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("cannot write the output"));
}

TEST_CASE("a cache that others could put code in is refused") {
  const ScratchFolder folder;
  const Words cache{"TENON_CACHE=" + folder.path().string()};
  fs::create_directory(folder / "source");
  fs::permissions(folder / "source", fs::perms::owner_all | fs::perms::group_all);
  check_refused(run_toy(), "source is open to other users", cache);
  CHECK(count_files(folder / "source") == 0);

  fs::permissions(folder / "source", fs::perms::owner_all);
  fs::permissions(folder.path(), fs::perms::all);
  check_refused(run_toy(), "can be changed by every user", cache);
}

TEST_CASE("a cache that belongs to another user is refused") {
  const ScratchFolder folder;
  const fs::path theirs = folder / GENERATE("cache", "cache/source");
  fs::create_directories(theirs);
  if (chown(theirs.c_str(), geteuid() + 1, getegid()) != 0) SKIP("only root can give a folder away");
  check_refused(run_toy(), theirs.string() + " belongs to another user",
                {"TENON_CACHE=" + (folder / "cache").string()});
}

TEST_CASE("two commands fill one new cache at once, which is private under any umask") {
  const ScratchFolder folder;
  const Outcome outcome = run_in_shell(
      R"(umask 0; export TENON_CACHE="$DIR/a \"新\" cache/"; "$@" >"$DIR/first" & "$@" >"$DIR/second" && wait $!)",
      run_toy(), folder.path());
  INFO(outcome.err);
  REQUIRE(outcome.exit_code == 0);
  CHECK(read_file(folder / "first") == require_tenon(run_toy()).out);
  CHECK(read_file(folder / "second") == read_file(folder / "first"));
  for (const char* name : {"", "library", "source", "weights"}) {
    CHECK(fs::status(folder / "a \"新\" cache" / name).permissions() == fs::perms::owner_all);
  }
}

TEST_CASE("clearing the cache removes what a cross compiler left") {
  const ScratchFolder folder;
  fs::create_directory(folder / "library");
  fs::permissions(folder / "library", fs::perms::owner_all);
  for (const std::string ending : {".o", ".ci", ".o.77.part", ".o.77.ci"}) {
    write_file(folder / ("library/0123456789abcdef" + ending), "");
  }
  const Outcome generated =
      require_tenon({"gen", "toy", "--target", "cortex-m4", "--link-weights", "-o", folder / "out"},
                    {"TENON_CACHE=" + folder.path().string()});
  require_tenon({"cache", "clear"}, {"TENON_CACHE=" + folder.path().string()});
  CHECK(count_files(folder / "library") == 0);
  if (generated.err.contains("not on the PATH")) SKIP("there is no cross compiler");
}

TEST_CASE("a command that is older than the graph's definition says so") {
  const ScratchFolder folder;
  const fs::path root = folder / "share/tenon";
  fs::create_directories(root / "dsl");
  fs::create_directory_symlink(source_path("models"), root / "models");
  write_file(root / "dsl/graph.h", read_file(source_path("dsl/graph.h")) + "\n");
  fs::create_directory(folder / "bin");
  fs::copy(TENON_COMMAND, folder / "bin/tenon");
  const Outcome outcome =
      run_program(Words{folder / "bin/tenon"} + run_toy(), {"TENON_CACHE=" TENON_TEST_CACHE});
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("dsl/graph.h has changed since this command was built"));
}

}  // namespace
}  // namespace tenon::test
