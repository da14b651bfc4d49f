// What the command line says, after parsing.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "codegen/compile.h"
#include "codegen/error.h"
#include "codegen/files.h"

namespace tenon::cli {

namespace fs = std::filesystem;
using codegen::Error;

inline constexpr const char* kPrecisionNames[] = {"exact", "bf16", "int8", "int4"};

/// The flags that every command takes.
struct ModelFlags {
  std::string model;
  std::optional<fs::path> weights;
  std::optional<std::uint32_t> random_seed;
  std::vector<std::string> defines;
  codegen::Options options;
  std::string target = "native";
  int threads = 1;
  bool json = false;
};

}  // namespace tenon::cli
