// Small checkpoints, and what make_fixtures.py stores for them.
#pragma once

#include <string>
#include <vector>

#include "tests/oracles/oracle.h"

namespace tenon::test {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using Words = std::vector<std::string>;

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline json stored_cases(const char* kind) {
  return json::parse(codegen::read_file(source_path("tests/pipeline/fixtures/cases.json"))).at(kind);
}

inline std::vector<float> stored_tensor(const char* name) {
  return read_tensors(source_path("tests/pipeline/fixtures/tensors.safetensors")).at(name).values;
}

inline void require_tokenizers() {
  if constexpr (!TENON_TEXT) SKIP("TENON_TEXT is off");
}

/// An untrained model with a token for each letter.
inline fs::path speller() { return source_path("examples/text/untrained"); }

/// `command` on that model, or on a copy of its folder. Its 2 is the EOS.
inline Words on_speller(const std::string& command, const fs::path& folder = speller()) {
  require_tokenizers();
  return {command, folder, "--random-weights", "1"};
}

inline json result_of(const Words& arguments) { return require_tenon(arguments + Words{"--json"}).json(); }

inline std::vector<json> json_lines(const std::string& text) {
  std::vector<json> lines;
  for (std::size_t begin = 0; begin < text.size(); begin = text.find('\n', begin) + 1) {
    REQUIRE(text.find('\n', begin) != std::string::npos);
    lines.push_back(json::parse(text.substr(begin, text.find('\n', begin) - begin)));
  }
  return lines;
}

/// Runs a script in which `"$@"` is `tenon` with `arguments`, and $DIR is `folder`.
inline Outcome run_in_shell(const std::string& script, const Words& arguments, const fs::path& folder,
                            const Words& environment = {}) {
  return run_program(Words{"bash", "-c", script, "bash", TENON_COMMAND} + arguments,
                     Words{"TENON_CACHE=" TENON_TEST_CACHE, "DIR=" + folder.string()} + environment);
}

}  // namespace tenon::test
