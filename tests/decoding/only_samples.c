/* Samples in C99 and in static memory, as firmware would, and prints the new tokens. */
#include <stdio.h>

#include "runtime/decoding/decoding.h"
#include "small_lm.h"

#define ALIGNED __attribute__((aligned(TENON_ALIGNMENT)))

static unsigned char weights[SMALL_LM_WEIGHTS_BYTES] ALIGNED;
static unsigned char state[SMALL_LM_STATE_BYTES] ALIGNED;
static unsigned char scratch[SMALL_LM_SCRATCH_BYTES] ALIGNED;

static void feed_watchdog(void) {}

static tenon_status sample(const tenon_instance* instance, const int32_t* prompt, int32_t count) {
  static unsigned char memory[TENON_ENGINE_BYTES(SMALL_LM_LOGITS_WIDTH, 1, 4)] ALIGNED;
  static int32_t tokens[64];
  const tenon_engine engine = {small_lm_lean_decoder(), instance, 1, 4, memory, sizeof memory};
  tenon_sequence sequence = {.tokens = tokens, .capacity = 64, .sampling = {.temperature = 0.8F, .seed = 7}};

  tenon_status status = tenon_start(&engine, &sequence, prompt, count, 20);
  for (int32_t shown = count; status == TENON_OK && sequence.phase == TENON_RUNNING; feed_watchdog()) {
    status = tenon_advance(&engine, &sequence, 1); /* Feeds at most 4 tokens. */
    while (shown < sequence.length) printf("%d ", (int)tokens[shown++]);
  }
  return status == TENON_OK ? sequence.status : status;
}

int main(void) {
  FILE* file = fopen(SMALL_LM_WEIGHTS_PATH, "rb");
  if (file == NULL) return 1;
  const size_t bytes = fread(weights, 1, sizeof weights, file);
  if (fclose(file) != 0) return 1;
  const tenon_instance instance = {weights, bytes, state, sizeof state, scratch, sizeof scratch};
  const int32_t prompt[] = {1, 7, 30, 4, 7, 30};
  return small_lm_init(&instance) != TENON_OK || sample(&instance, prompt, 6) != TENON_OK;
}
