// What every libFuzzer target shares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace tenon::fuzz {

/// Each target defines it. An exception that escapes is a finding, like a crash.
void check(std::string_view input);

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "this does not hold: %s\n", property);
  std::abort();
}

}  // namespace tenon::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  tenon::fuzz::check({data, size});
  return 0;
}
