// The small tokenizers that make_samples.py trained, and what `tokenizers` and transformers gave for them.
#pragma once

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/support.h"

namespace tenon::test {

using Ids = std::vector<std::int32_t>;

inline fs::path sample(const std::string& name) { return source_path("tests/text/samples") / name; }

inline nlohmann::json read_json(const fs::path& file) { return nlohmann::json::parse(std::ifstream(file)); }

inline nlohmann::json expected(const std::string& name, const std::string& part) {
  return read_json(sample(name) / "expected.json").at(part);
}

}  // namespace tenon::test
