#include <hwy/detect_compiler_arch.h>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "banded_exact.h"
#include "tests/runtime/machine.h"

#if HWY_IS_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace tenon::test {
namespace {

std::size_t closed_bytes([[maybe_unused]] const tenon_instance& instance) {
  std::size_t closed = 0;
#if HWY_IS_ASAN
  for (std::size_t place = 0; place < instance.scratch_bytes; place += TENON_ALIGNMENT) {
    closed +=
        __asan_address_is_poisoned(static_cast<const char*>(instance.scratch) + place) * TENON_ALIGNMENT;
  }
#endif
  return closed;
}

TEST_CASE("guards close a part of the scratch during each kernel, and none after the call") {
  if (!HWY_IS_ASAN) SKIP("guards need AddressSanitizer");
  struct Watch {
    host::Instance instance{banded_exact_needs(), BANDED_EXACT_WEIGHTS_PATH, 2};
    std::vector<std::size_t> closed;
  } watch;
  const auto run_and_look = [](void* pool, std::int32_t tasks, tenon_task task, void* closure) {
    auto& own = *static_cast<Watch*>(pool);
    own.closed.push_back(closed_bytes(own.instance));
    for (std::int32_t index = 0; index < tasks; ++index) task(closure, index, 0);
  };
  watch.instance.threads = {run_and_look, &watch, 2};
  const std::vector<std::int32_t> ids = seeded_ids(19, BANDED_EXACT_LOGITS_WIDTH);
  REQUIRE(banded_exact_init(&watch.instance) == TENON_OK);
  REQUIRE(banded_exact_step(&watch.instance, ids.data(), 19, 0, nullptr) == TENON_OK);
  REQUIRE(watch.closed.size() > 10);
  CHECK(std::ranges::count(watch.closed, 0) == 0);
  CHECK(closed_bytes(watch.instance) == 0);
}

}  // namespace
}  // namespace tenon::test
