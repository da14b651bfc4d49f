#include "codegen/targets.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>

#include "codegen/error.h"

#if HWY_ARCH_ARM_A64 && HWY_OS_LINUX
#include <sys/auxv.h>
#endif

namespace tenon::codegen {
namespace {

using Flags = std::vector<std::string>;

bool has(std::int64_t highway_levels) { return (hwy::SupportedTargets() & highway_levels) != 0; }

bool has_arm_dot_product() {
#if HWY_ARCH_ARM_A64 && HWY_OS_LINUX
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return has(HWY_NEON_BF16);
#endif
}

/// runtime/simd.h does not compile unless the flags give the `expected` Highway target.
Target target(std::string name, bool runs_here, std::string_view expected, Flags flags,
              std::string compiler = "") {
  flags.insert(flags.end(), std::begin(kCommonFlags), std::end(kCommonFlags));
  if (!expected.empty()) flags.push_back(fmt::format("-DTENON_EXPECTED_TARGET={}", expected));
  return {std::move(name), std::move(flags), runs_here, std::move(compiler)};
}

Target aarch64(std::string name, bool runs_here, std::string_view expected, Flags flags) {
  return target(std::move(name), runs_here, expected, std::move(flags), "aarch64-linux-gnu-g++");
}

/// Highway refuses this one to g++. Each of its operations is a loop, and clang takes minutes to optimise the
/// thousands in a long kernel.
Target emulated() {
  Target result = target("emu128", true, "HWY_EMU128", {"-DHWY_COMPILE_ONLY_EMU128"}, "clang++");
  result.flags.emplace_back("-O0");
  return result;
}

/// With a section for each function, the linker drops the parts of the interface that a program does not
/// call. g++ would also note that versions before 7 passed some structs otherwise.
Target cortex_m(const std::string& core, Flags flags) {
  flags.insert(flags.begin(), {"-mcpu=" + core, "-mthumb", "-mfloat-abi=hard"});
  flags.insert(flags.end(),
               {"-DHWY_COMPILE_ONLY_SCALAR", "-ffunction-sections", "-fdata-sections", "-Wno-psabi"});
  Target result = target(core, false, "HWY_SCALAR", std::move(flags), "arm-none-eabi-g++");
  result.microcontroller = true;
  return result;
}

}  // namespace

std::vector<Target> all_targets() {
  return {
      target("avx3_zen4", has(HWY_AVX3_ZEN4), "HWY_AVX3_ZEN4",
             {"-march=icelake-server", "-mavx512bf16", "-mprefer-vector-width=512", "-DHWY_WANT_AVX3_ZEN4"}),
      target("avx3_dl", has(HWY_AVX3_DL), "HWY_AVX3_DL",
             {"-march=icelake-server", "-mprefer-vector-width=512"}),
      target("avx3", has(HWY_AVX3), "HWY_AVX3",
             {"-march=skylake-avx512", "-maes", "-mprefer-vector-width=512"}),
      target("avx2", has(HWY_AVX2), "HWY_AVX2", {"-march=haswell", "-maes"}),
      target("sse4", has(HWY_SSE4), "HWY_SSE4", {"-march=westmere", "-maes"}),
      // Tiles use 128 bits of a scalable vector, so NEON comes before SVE2.
      aarch64("neon_dot", has_arm_dot_product(), "HWY_NEON",
              {"-march=armv8.2-a+dotprod+crypto", "-DTENON_EXPECT_DOT_PRODUCT"}),
      aarch64("neon", has(HWY_NEON_WITHOUT_AES), "HWY_NEON_WITHOUT_AES", {"-march=armv8-a"}),
      aarch64("sve2", has(HWY_SVE2), "HWY_SVE2", {"-march=armv8.5-a+sve2"}),
      target("portable", true, "", {}),
      target("scalar", true, "HWY_SCALAR", {"-DHWY_COMPILE_ONLY_SCALAR"}),
      emulated(),
      target("wasm32", false, "HWY_WASM", {"-msimd128"}, "clang++ --target=wasm32-wasi"),
      cortex_m("cortex-m55", {"-DTENON_EXPECT_HELIUM"}),
      cortex_m("cortex-m7", {"-mfpu=fpv5-sp-d16", "-DTENON_EXPECT_DSP"}),
      cortex_m("cortex-m4", {"-mfpu=fpv4-sp-d16", "-DTENON_EXPECT_DSP"}),
  };
}

Target find_target(std::string_view name) {
  const std::vector<Target> targets = all_targets();
  std::vector<std::string> names;
  for (const Target& candidate : targets) {
    if (name == candidate.name || (name == "native" && candidate.runs_here)) return candidate;
    names.push_back(candidate.name);
  }
  throw Error("there is no target {:?}\n  choose native, {}; gen also takes x86", name,
              fmt::join(names, ", "));
}

bool is_microcontroller(std::string_view name) {
  return std::ranges::any_of(
      all_targets(), [&](const Target& target) { return target.name == name && target.microcontroller; });
}

}  // namespace tenon::codegen
