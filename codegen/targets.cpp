#include "codegen/targets.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

Target target(std::string name, bool runs_here, std::string_view highway_name,
              std::vector<std::string> flags) {
  // Contraction would let the two compilers, and a loop and its tail, round differently.
  flags.insert(flags.end(), {"-O2", "-ffp-contract=off", "-fno-math-errno", "-fno-exceptions", "-fno-rtti"});
  if (!highway_name.empty()) flags.push_back(fmt::format("-DTENON_EXPECTED_TARGET={}", highway_name));
  return {std::move(name), std::move(flags), runs_here};
}

}  // namespace

std::vector<Target> all_targets() {
#if HWY_ARCH_X86_64
  const auto has = [](std::int64_t levels) { return (hwy::SupportedTargets() & levels) != 0; };
#endif
  return {
#if HWY_ARCH_X86_64
      target("avx3_zen4", has(HWY_AVX3_ZEN4), "HWY_AVX3_ZEN4",
             {"-march=icelake-server", "-mavx512bf16", "-mprefer-vector-width=512", "-DHWY_WANT_AVX3_ZEN4"}),
      target("avx3_dl", has(HWY_AVX3_DL), "HWY_AVX3_DL",
             {"-march=icelake-server", "-mprefer-vector-width=512"}),
      target("avx3", has(HWY_AVX3), "HWY_AVX3",
             {"-march=skylake-avx512", "-maes", "-mprefer-vector-width=512"}),
      target("avx2", has(HWY_AVX2), "HWY_AVX2", {"-march=haswell", "-maes"}),
      target("sse4", has(HWY_SSE4), "HWY_SSE4", {"-march=westmere", "-maes"}),
#endif
      target("portable", true, "", {}),
      target("scalar", true, "HWY_SCALAR", {"-DHWY_COMPILE_ONLY_SCALAR"}),
  };
}

Target find_target(std::string_view name) {
  const std::vector<Target> targets = all_targets();
  std::vector<std::string> names;
  for (const Target& candidate : targets) {
    if (name == candidate.name || (name == "native" && candidate.runs_here)) return candidate;
    names.push_back(candidate.name);
  }
  throw Error("there is no target {:?}\n  choose native, {}", name, fmt::join(names, ", "));
}

}  // namespace tenon::codegen
