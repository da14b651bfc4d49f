#include <catch2/catch_test_macros.hpp>
#include <fstream>
#include <map>
#include <regex>

#include "tests/support/support.h"

namespace tenon::test {
namespace {

TEST_CASE("includes point one way") {
  // What each folder may include besides its own files.
  const std::map<std::string, std::string> allowed{
      {"dsl", ""},
      {"runtime", ""},
      {"models", "dsl/.*"},
      {"host", "runtime/.*"},
      {"codegen", "dsl/graph.h|runtime/(image|layout|spell|state_layout|tenon).h"},
      {"cli", "(codegen|host|runtime)/.*"},
  };
  const std::regex include("#include \"(.*)\"");
  for (const auto& [folder, others] : allowed) {
    const std::regex fits(folder + "/.*|" += others);
    int includes = 0;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source_path(folder))) {
      if (entry.path().extension() != ".h" && entry.path().extension() != ".cpp") continue;
      std::ifstream file(entry.path());
      std::smatch found;
      for (std::string line; std::getline(file, line);) {
        if (!line.starts_with("#include") || !std::regex_match(line, found, include)) continue;
        CAPTURE(entry.path(), line);
        CHECK(std::regex_match(found.str(1), fits));
        ++includes;
      }
    }
    CHECK(includes > 0);
  }
}

}  // namespace
}  // namespace tenon::test
