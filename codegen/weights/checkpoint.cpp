#include "codegen/weights/checkpoint.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "codegen/error.h"
#include "codegen/weights/fit.h"

namespace tenon::codegen {

Checkpoint::Checkpoint(fs::path path) : path_(std::move(path)) {
  const fs::path single = path_ / "model.safetensors";
  const fs::path index = path_ / "model.safetensors.index.json";
  if (!fs::is_directory(path_)) {
    open(path_);
  } else if (fs::exists(fs::symlink_status(single))) {
    open(single);
  } else if (fs::exists(fs::symlink_status(index))) {
    open_shards(index);
  } else {
    throw Error(
        "{} has no model.safetensors; pickled weights such as pytorch_model.bin are code, and are never "
        "read\n"
        "  convert them with transformers' `save_pretrained`, or use --random-weights SEED",
        path_.string());
  }
}

void Checkpoint::open(const fs::path& file) {
  files_.push_back(file);
  std::map<std::string, StoredTensor> more = open_safetensors(file);
  tensors_.merge(more);
  if (!more.empty()) {
    throw Error("{} holds the tensor {}, and so does another shard", file.string(),
                printable(more.begin()->first));
  }
}

void Checkpoint::open_shards(const fs::path& index) {
  files_.push_back(index);
  const nlohmann::json map =
      parse_json_object(read_file(index), index.string()).value("weight_map", nlohmann::json());
  if (!map.is_object()) throw Error("{} has no weight_map", index.string());
  std::set<fs::path> shards;
  for (const nlohmann::json& shard : map) {
    const fs::path name = shard.is_string() ? fs::path(shard.get<std::string>()).lexically_normal() : "";
    if (name.empty() || name.is_absolute() || *name.begin() == "..") {
      throw Error("{} names the shard {}, which is not a file in its folder", index.string(), shard.dump());
    }
    shards.insert(name);
  }
  for (const fs::path& shard : shards) open(path_ / shard);
}

void Checkpoint::require_fit(const Graph& graph) const {
  const std::string table = misfit_table(graph, tensors_);
  if (!table.empty()) throw Error("{} does not fit the declaration\n{}", path_.string(), table);
}

void Checkpoint::read(const std::string& name, const Shape& /*shape*/, std::int64_t first,
                      std::span<float> values) const {
  const StoredTensor& tensor = tensors_.at(name);
  tensor.read(first, values);
  if (std::ranges::count_if(values, [](float value) { return !std::isfinite(value); }) > 0) {
    throw Error("{}: the tensor {} holds NaN or infinity\n  the file is damaged, or its training diverged",
                tensor.file->path().string(), name);
  }
}

}  // namespace tenon::codegen
