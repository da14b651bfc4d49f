#include <array>
#include <cstdio>

#include "host/instance.h"
#include "tiny_lm.h"

// NOLINTNEXTLINE(bugprone-exception-escape): a missing image ends the program with its name.
int main() {
  const tenon::host::Instance instance(tiny_lm_needs(), TINY_LM_WEIGHTS_PATH);
  if (const tenon_status status = tiny_lm_init(&instance); status != TENON_OK) {
    std::puts(tenon_status_text(status));
    return 1;
  }

  const std::array<int32_t, 3> prompt{1, 2, 3};
  std::array<float, TINY_LM_LOGITS_WIDTH> logits{};
  const tenon::Generation result = tenon::generate(tiny_lm::kDecoder, instance, prompt, 8, logits.data(),
                                                   [](int32_t id) { std::printf("%d ", id); });
  std::printf("(%s)\n", tenon_status_text(result.status));
  return result.status == TENON_OK ? 0 : 1;
}
