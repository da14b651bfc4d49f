#include <hwy/detect_compiler_arch.h>

#include <array>
#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <memory>
#include <regex>
#include <sstream>

#include "banded_int4.h"
#include "tests/runtime/machine.h"
#include "tests/support/support.h"

namespace {
std::atomic<long> allocations = 0;
}  // namespace

#if !HWY_IS_ASAN
// These count for the whole program, on every thread. `new` calls them too.
// NOLINTBEGIN(bugprone-reserved-identifier): the C library's own entry points.
extern "C" void* __libc_malloc(std::size_t);
extern "C" void* __libc_memalign(std::size_t, std::size_t);
// NOLINTEND(bugprone-reserved-identifier)

extern "C" void* malloc(std::size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}

extern "C" void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}
#endif

namespace tenon::test {
namespace {

TEST_CASE("prefill and decode allocate nothing, on any thread") {
  if (HWY_IS_ASAN) SKIP("a sanitizer brings its own malloc");
  const host::Instance instance(banded_int4_needs(), BANDED_INT4_WEIGHTS_PATH, 2);
  const std::vector<std::int32_t> prompt = seeded_ids(400, BANDED_INT4_LOGITS_WIDTH);
  std::array<float, BANDED_INT4_LOGITS_WIDTH> logits{};

  const long before = allocations;
  const tenon_status status = banded_int4_init(&instance);
  const Generation result =
      generate(banded_int4::kDecoder, instance, prompt, 50, logits.data(), [](std::int32_t) {});
  const long after = allocations;
  const auto proof = std::make_unique<int>();
  CHECK(allocations > after);
  CHECK(after == before);
  CHECK(status == TENON_OK);
  CHECK(result.tokens == 50);
}

TEST_CASE("generated code needs only mem* from outside, and has no variables of its own") {
  if (HWY_IS_ASAN) SKIP("a sanitizer adds symbols of its own");
  const Outcome symbols = run_program({TENON_NM, "--format=posix", TENON_MODEL_LIBRARY});
  REQUIRE(symbols.out.contains("banded_int4_step T"));
  // Some distributions' compilers add the last two.
  const std::regex allowed("mem(cpy|set|move) U.*|__stack_chk_fail U.*|_GLOBAL_OFFSET_TABLE_ U.*");
  std::istringstream lines(symbols.out);
  for (std::string line; std::getline(lines, line);) {
    CAPTURE(line);
    if (std::regex_search(line, std::regex(" [UbBdD]( |$)"))) CHECK(std::regex_match(line, allowed));
  }
}

}  // namespace
}  // namespace tenon::test
