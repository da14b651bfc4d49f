// The input is an index of shards if it starts with a brace; or, with a second part, a header and its data.
// Anything else is a whole file.
#include <vector>

#include "codegen/error.h"
#include "codegen/weights/checkpoint.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/parts.h"

namespace tenon::fuzz {
namespace {

using codegen::Dtype;
using codegen::Error;

void check_file(const Folder& folder, std::string_view bytes) {
  folder.put("file", bytes);
  folder.read_or_refuse<Error>([&] {
    const auto tensors = codegen::open_safetensors(folder.path() / "file");
    std::uint64_t length = 0;
    bytes.copy(reinterpret_cast<char*>(&length), sizeof(length));
    std::vector<bool> taken(bytes.size());
    for (const auto& [name, tensor] : tensors) {
      require(tensor.offset >= sizeof(length) + length && tensor.offset <= bytes.size(),
              "a tensor starts in the data");
      if (tensor.dtype == Dtype::kOther) continue;
      const std::uint64_t width = std::stoi(tensor.dtype_name.substr(tensor.dtype_name.size() - 2)) / 8;
      const std::uint64_t elements = tensor.elements();
      require(elements <= (bytes.size() - tensor.offset) / width, "a tensor ends in the file");
      for (std::uint64_t byte = tensor.offset; byte < tensor.offset + (elements * width); ++byte) {
        require(!taken[byte], "no two tensors share a byte");
        taken[byte] = true;
      }
      std::vector<float> floats(elements);
      std::vector<double> doubles(elements);
      tensor.read(0, floats);
      tensor.read(0, doubles);
    }
  });
}

/// The shards that the seed names. The last two hold the same tensor.
struct Shards : Folder {
  Shards() {
    for (const int shard : {1, 2, 3}) {
      codegen::write_safetensors(path() / fmt::format("model-0000{}-of-00003.safetensors", shard),
                                 {{shard == 1 ? "a" : "b", {{1}, {1}}}});
    }
  }
};

void check_index(std::string_view text) {
  static const Shards folder;
  folder.put(codegen::kShardIndex, text);
  folder.read_or_refuse<Error>([&] {
    for (const fs::path& shard : codegen::shards_of(folder.path() / codegen::kShardIndex)) {
      require((folder.path() / shard).lexically_normal().native().starts_with(folder.path().native() + '/'),
              "a shard lies in the folder");
    }
    require(codegen::Checkpoint(folder.path()).files().size() <= 3, "two shards never hold one tensor");
  });
}

}  // namespace

void check(std::string_view input) {
  static const Folder folder;
  if (!input.starts_with('{')) return check_file(folder, input);
  if (!input.contains(kSeparator)) return check_index(input);
  const std::vector<std::string_view> parts = parts_of(input, 2);
  const std::uint64_t length = parts[0].size();
  check_file(
      folder,
      std::string(reinterpret_cast<const char*>(&length), sizeof(length)).append(parts[0]).append(parts[1]));
}

}  // namespace tenon::fuzz
