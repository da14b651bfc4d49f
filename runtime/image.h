// The header of a weight image, and the checks that an image is whole and fits a model.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"
#include "runtime/tenon.h"

namespace tenon::layout {

inline constexpr std::uint64_t kImageMagic = 0x5354574e4f4e4554;  // "TENONWTS"
inline constexpr std::uint32_t kImageVersion = 1;

struct alignas(kLineBytes) ImageHeader {
  std::uint64_t magic = kImageMagic;
  std::uint32_t version = kImageVersion;
  std::uint32_t reserved = 0;
  std::uint64_t layout = 0;    ///< A hash of the model's graph and of where each weight lies.
  std::uint64_t bytes = 0;     ///< Of the whole image.
  std::uint64_t checksum = 0;  ///< Of all that follows the header.
  std::uint64_t padding[3] = {};
};

/// One running hash for each word of a line. Each step is a bijection, so any one changed word is caught, and
/// the lanes are independent, so it runs as fast as memory. It detects damage, not tampering.
class Checksum {
 public:
  /// `bytes` is a whole number of lines.
  __attribute__((always_inline)) void add(const std::uint8_t* data, std::size_t bytes) {
    std::uint32_t lanes[kPanelOutputs];  // A local copy cannot alias the data, so the loop vectorises.
    __builtin_memcpy(lanes, lanes_, sizeof(lanes));
    for (std::size_t line = 0; line < bytes; line += kLineBytes) {
      for (int lane = 0; lane < kPanelOutputs; ++lane) {
        std::uint32_t word;
        __builtin_memcpy(&word, data + line + (lane * sizeof(word)), sizeof(word));
        const std::uint32_t mixed = (lanes[lane] + word + 1) * 0x9e3779b1U;
        lanes[lane] = mixed ^ (mixed >> 15);
      }
    }
    __builtin_memcpy(lanes_, lanes, sizeof(lanes));
  }

  [[nodiscard]] __attribute__((always_inline)) std::uint64_t value() const {
    std::uint64_t hash = 0;
    for (const std::uint32_t lane : lanes_) hash = (hash ^ lane) * 0x9e3779b97f4a7c15U;
    return hash;
  }

 private:
  std::uint32_t lanes_[kPanelOutputs] = {};
};

/// Checks all but the checksum, in constant time.
static inline tenon_status check_image_header(const void* image, std::size_t bytes,
                                              const tenon_needs& needs) {
  const auto* header = static_cast<const ImageHeader*>(image);
  if (bytes < sizeof(ImageHeader) || header->magic != kImageMagic) return TENON_NOT_AN_IMAGE;
  if (header->version != kImageVersion) return TENON_IMAGE_VERSION;
  if (header->layout != needs.layout) return TENON_OTHER_MODEL;
  return header->bytes == needs.weights_bytes && bytes >= needs.weights_bytes ? TENON_OK
                                                                              : TENON_DAMAGED_IMAGE;
}

/// For an image whose header has passed.
static inline bool checksum_matches(const void* image) {
  const auto* header = static_cast<const ImageHeader*>(image);
  Checksum checksum;
  checksum.add(reinterpret_cast<const std::uint8_t*>(header + 1), header->bytes - sizeof(ImageHeader));
  return checksum.value() == header->checksum;
}

}  // namespace tenon::layout
