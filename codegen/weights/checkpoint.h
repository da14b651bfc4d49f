#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "codegen/files.h"
#include "codegen/weights/safetensors.h"
#include "codegen/weights/source.h"

namespace tenon::codegen {

inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kShardIndex = "model.safetensors.index.json";

/// The files that an index of shards names, relative to its folder.
std::set<fs::path> shards_of(const fs::path& index);

/// Says that `checkpoint` has no safetensors, and how to get them.
[[noreturn]] void refuse_pickles(const std::string& checkpoint);

/// The weights in a safetensors file, or in a folder's `model.safetensors` or its shards.
class Checkpoint final : public WeightSource {
 public:
  explicit Checkpoint(fs::path path);

  void require_fit(const Graph& graph) const override;
  [[nodiscard]] std::string identity() const override { return identity_; }
  [[nodiscard]] Dtype dtype(const std::string& name) const override { return tensors_.at(name).dtype; }
  void read(const std::string& name, const Shape& shape, std::int64_t first,
            std::span<float> values) const override;

  [[nodiscard]] bool contains(const std::string& name) const { return tensors_.contains(name); }
  /// Whether the name of any tensor starts with `start`.
  [[nodiscard]] bool contains_any(const std::string& start) const;
  /// Throws unless the tensor `copy` is of the shape, type and values of `original`.
  void require_copy(const std::string& copy, const std::string& original) const;
  [[nodiscard]] const std::vector<fs::path>& files() const { return files_; }

 private:
  void open(const fs::path& file);

  fs::path path_;
  std::vector<fs::path> files_;
  std::string identity_;
  std::map<std::string, StoredTensor> tensors_;
};

}  // namespace tenon::codegen
