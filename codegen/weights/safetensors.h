// The safetensors file format.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "codegen/files.h"
#include "codegen/weights/source.h"

namespace tenon::codegen {

struct StoredTensor {
  std::shared_ptr<const InputFile> file;
  std::uint64_t offset = 0;
  std::string dtype_name;
  Dtype dtype = Dtype::kOther;
  std::vector<std::int64_t> shape;

  [[nodiscard]] std::int64_t elements() const;
  /// Converts `values.size()` elements, from the element `first` on. The dtype is not kOther.
  void read(std::int64_t first, std::span<float> values) const;
  void read(std::int64_t first, std::span<double> values) const;
};

/// Reads and checks the header; the data stays in the file.
std::map<std::string, StoredTensor> open_safetensors(const fs::path& path);

struct FloatTensor {
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

void write_safetensors(const fs::path& path, const std::map<std::string, FloatTensor>& tensors);

}  // namespace tenon::codegen
