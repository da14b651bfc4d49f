// An input that stands for several files has them joined by form feeds, which JSON never holds.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace tenon::fuzz {

inline constexpr char kSeparator = '\f';

/// The last part takes all that is left, and those that are missing are empty.
inline std::vector<std::string_view> parts_of(std::string_view input, std::size_t count) {
  std::vector<std::string_view> parts;
  while (parts.size() + 1 < count) {
    parts.push_back(input.substr(0, input.find(kSeparator)));
    input.remove_prefix(std::min(parts.back().size() + 1, input.size()));
  }
  parts.push_back(input);
  return parts;
}

}  // namespace tenon::fuzz
