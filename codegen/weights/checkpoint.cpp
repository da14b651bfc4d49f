#include "codegen/weights/checkpoint.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "codegen/error.h"
#include "codegen/weights/fit.h"
#include "codegen/weights/json.h"

namespace tenon::codegen {
namespace {

bool are_equal(const StoredTensor& a, const StoredTensor& b) {
  if (a.shape != b.shape || a.dtype != b.dtype || a.dtype == Dtype::kOther) return false;
  constexpr std::int64_t kPiece = 1 << 16;
  std::vector<float> ours;
  std::vector<float> theirs;
  for (std::int64_t first = 0; first < a.elements() && ours == theirs; first += kPiece) {
    ours.resize(std::min(kPiece, a.elements() - first));
    theirs.resize(ours.size());
    a.read(first, ours);
    b.read(first, theirs);
  }
  return ours == theirs;
}

}  // namespace

std::set<fs::path> shards_of(const fs::path& index) {
  const nlohmann::json map = read_json_object(index).value("weight_map", nlohmann::json());
  if (!map.is_object()) throw Error("{} has no weight_map", index.string());
  std::set<fs::path> shards;
  for (const nlohmann::json& shard : map) {
    const fs::path name = shard.is_string() ? fs::path(shard.get<std::string>()).lexically_normal() : "";
    if (name.empty() || name.is_absolute() || *name.begin() == ".." ||
        printable(name.native()) != name.native()) {
      throw Error("{} names the shard {:.200}, which is not a file in its folder", index.string(),
                  shard.dump(-1, ' ', /*ensure_ascii=*/true));
    }
    shards.insert(name);
  }
  return shards;
}

void refuse_pickles(const std::string& checkpoint) {
  throw Error(
      "{} has no {}; pickled weights such as pytorch_model.bin are code, and are never read\n"
      "  if you trust them, convert them with transformers and use the new FOLDER:\n"
      "    CLASS.from_pretrained(MODEL).save_pretrained(FOLDER)  # config.json names CLASS under "
      "architectures\n"
      "    AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER)\n"
      "  or use --random-weights SEED",
      checkpoint, kWeightsFile);
}

Checkpoint::Checkpoint(fs::path path) : path_(std::move(path)) {
  const fs::path single = path_ / kWeightsFile;
  const fs::path index = path_ / kShardIndex;
  if (!fs::is_directory(path_)) {
    open(path_);
  } else if (fs::exists(fs::symlink_status(single))) {
    open(single);
  } else if (fs::exists(fs::symlink_status(index))) {
    files_.push_back(index);
    for (const fs::path& shard : shards_of(index)) open(path_ / shard);
  } else {
    refuse_pickles(path_.string());
  }
}

void Checkpoint::open(const fs::path& file) {
  files_.push_back(file);
  std::map<std::string, StoredTensor> more = open_safetensors(file);
  if (!more.empty()) identity_ += more.begin()->second.file->identity() + ' ';
  tensors_.merge(more);
  if (!more.empty()) {
    throw Error("{} holds the tensor {}, and so does another shard", file.string(),
                printable(more.begin()->first));
  }
}

bool Checkpoint::contains_any(const std::string& start) const {
  const auto first = tensors_.lower_bound(start);
  return first != tensors_.end() && first->first.starts_with(start);
}

void Checkpoint::require_copy(const std::string& copy, const std::string& original) const {
  if (are_equal(tensors_.at(copy), tensors_.at(original))) return;
  throw Error(
      "{}: the tensor {} differs from {}, but the declaration has one table for both\n"
      "  copy the declaration and give each its own Embedding",
      path_.string(), copy, original);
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
