#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/files.h"
#include "codegen/weights/safetensors.h"
#include "codegen/weights/source.h"

namespace tenon::codegen {

/// The weights in a safetensors file, or in a folder's `model.safetensors` or its shards.
class Checkpoint final : public WeightSource {
 public:
  explicit Checkpoint(fs::path path);

  void require_fit(const Graph& graph) const override;
  [[nodiscard]] Dtype dtype(const std::string& name) const override { return tensors_.at(name).dtype; }
  void read(const std::string& name, const Shape& shape, std::int64_t first,
            std::span<float> values) const override;

  [[nodiscard]] bool contains(const std::string& name) const { return tensors_.contains(name); }
  [[nodiscard]] const std::vector<fs::path>& files() const { return files_; }

 private:
  void open(const fs::path& file);
  void open_shards(const fs::path& index);

  fs::path path_;
  std::vector<fs::path> files_;
  std::map<std::string, StoredTensor> tensors_;
};

}  // namespace tenon::codegen
