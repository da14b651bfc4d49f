#include "codegen/weights/source.h"

#include <cmath>

#include "codegen/hash.h"

namespace tenon::codegen {
namespace {

/// MurmurHash3's finaliser. Each element is a function of its own index, so any part can be read by itself.
std::uint32_t scramble(std::uint32_t x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bU;
  x = (x ^ (x >> 13)) * 0xc2b2ae35U;
  return x ^ (x >> 16);
}

}  // namespace

void RandomWeights::read(const std::string& name, const Shape& shape, std::int64_t first,
                         std::span<float> values) const {
  // Matrices have a variance of 1 / inputs. Other vectors than biases are gains, near 1.
  const bool is_matrix = shape.rank > 1;
  const float reach =
      is_matrix
          ? static_cast<float>(std::sqrt(3.0 * shape.features[0].extent / static_cast<double>(shape.width())))
          : 0.125F;
  const float centre = is_matrix || name.ends_with("bias") ? 0 : 1;
  const std::uint32_t key = static_cast<std::uint32_t>(stable_hash(name)) ^ scramble(seed_);
  auto index = static_cast<std::uint32_t>(first);
  for (float& value : values) {
    const float uniform =
        static_cast<float>(static_cast<std::int32_t>(scramble(key + (index++ * 0x9e3779b9U)))) * 0x1p-31F;
    value = centre + (reach * uniform);
  }
}

}  // namespace tenon::codegen
