// What many tests share: running the command, scratch folders, and comparing tensors.
#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

#include "codegen/weights/safetensors.h"

namespace tenon::test {

namespace fs = std::filesystem;
using Tensor = codegen::FloatTensor;
using Tensors = std::map<std::string, Tensor>;

/// The largest error that `exact` may have, as a share of the largest output.
inline constexpr double kExactTolerance = 1e-4;

/// A path under the project's root.
fs::path source_path(const fs::path& relative);

/// A path under ../shared/data. Skips the test, and says so, where that folder is absent.
fs::path shared_data(const fs::path& relative);

/// A new, empty folder that goes away with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

struct Outcome {
  int exit_code = 0;  ///< -1 if a signal ended the program.
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const;
};

/// Runs a program without a shell. `environment` holds NAME=VALUE entries to add.
Outcome run_program(std::vector<std::string> command, const std::vector<std::string>& environment = {});

/// Runs `tenon`, with a cache in the build folder.
Outcome run_tenon(std::vector<std::string> arguments, const std::vector<std::string>& environment = {});

/// The same, failing the test unless it succeeds.
Outcome require_tenon(std::vector<std::string> arguments, const std::vector<std::string>& environment = {});

/// `tenon eval` with `arguments`, which start with the model.
Tensors evaluate(std::vector<std::string> arguments, const Tensors& inputs);

/// Every tensor of a safetensors file, as floats.
Tensors read_tensors(const fs::path& file);

/// The largest error as a share of the largest expected value. Infinite if sizes differ or a value is not
/// finite.
double relative_error(std::span<const float> actual, std::span<const float> expected);

}  // namespace tenon::test
