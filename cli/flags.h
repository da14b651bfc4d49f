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
#include "codegen/targets.h"

namespace tenon::cli {

namespace fs = std::filesystem;
using codegen::Error;
using codegen::file_identity;
using codegen::kPrecisionNames;

/// What a command knows that it may feed a decoder. A state takes memory only as far as it is fed, and
/// trained contexts are often far longer than that.
struct Workload {
  std::int64_t tokens = 0;  ///< Of each sequence.
  int sequences = 1;
};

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
  Workload workload{};

  [[nodiscard]] codegen::Options options_for_target() const {
    codegen::Options suited = options;
    suited.small_code = suited.small_chunk = codegen::is_microcontroller(target);
    return suited;
  }

  /// A `chunk` of 0 changes nothing.
  [[nodiscard]] ModelFlags generating_for(int chunk) const {
    ModelFlags flags = *this;
    if (chunk > 0) flags.options.chunk = chunk;
    return flags;
  }

  [[nodiscard]] ModelFlags feeding(Workload known) const {
    ModelFlags flags = *this;
    flags.workload = known;
    return flags;
  }
};

}  // namespace tenon::cli
