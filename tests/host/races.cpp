// For ThreadSanitizer, which fails the program if two tasks of a kernel race.
#include <catch2/catch_test_macros.hpp>

#include "raced.h"
#include "tests/runtime/machine.h"

namespace tenon::test {
namespace {

TEST_CASE("the tasks of a model's kernels do not race, in prompts or single steps, as the rings wrap") {
  const Generated model{raced_needs, raced_init, raced_step, RACED_WEIGHTS_PATH, RACED_LOGITS_WIDTH};
  const std::vector<std::int32_t> ids = seeded_ids(450, model.vocabulary);
  const std::vector<int> sizes{1, 40, 1, 1, 7, 19, 2};
  const std::vector<float> alone = Machine(model, 1).feed(ids, sizes);
  for (const int threads : {2, 5}) CHECK(Machine(model, threads).feed(ids, sizes) == alone);
}

}  // namespace
}  // namespace tenon::test
