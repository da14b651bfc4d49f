#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::codegen {

/// 64-bit FNV-1a. Stored images and seeded weights depend on it, so it never changes.
constexpr std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

}  // namespace tenon::codegen
