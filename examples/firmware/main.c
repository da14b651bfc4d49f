/* Continues a prompt on a microcontroller, and prints the text as it comes. All memory is static. */
#include "board.h"
#include "runtime/decoding/decoding.h"
#include "story.h"

#ifndef PROMPT
#define PROMPT 0, 1, 2 /* The toy's "<bos> 我 爱". */
#endif

/* No call feeds more than kBudget tokens, however long the prompt is. */
enum { kBudget = 4, kCapacity = 128 };

#define ALIGNED __attribute__((aligned(TENON_ALIGNMENT)))
static uint8_t state[STORY_STATE_BYTES] ALIGNED;
static uint8_t scratch[STORY_SCRATCH_BYTES] ALIGNED;
static uint8_t workspace[TENON_ENGINE_BYTES(STORY_LOGITS_WIDTH, 1, kBudget)] ALIGNED;
static int32_t tokens[kCapacity];

static const tenon_instance instance = {.weights = story_weights,
                                        .weights_bytes = sizeof(story_weights),
                                        .state = state,
                                        .state_bytes = sizeof(state),
                                        .scratch = scratch,
                                        .scratch_bytes = sizeof(scratch)};
static tenon_engine engine = {
    .instance = &instance, .rows = 1, .budget = kBudget, .memory = workspace, .bytes = sizeof(workspace)};
/* It picks the likeliest token. For a new story each time, set a temperature and a seed in `.sampling`. */
static tenon_sequence sequence = {.tokens = tokens, .capacity = kCapacity};

static void print_token(int32_t id) {
  static tenon_text text;
  static char characters[STORY_TEXT_ROOM];
  board_write(characters, story_text(&text, id, characters));
}

static tenon_status tell(void) {
  static const int32_t prompt[] = {PROMPT};
  const int32_t count = sizeof(prompt) / sizeof(prompt[0]);
  engine.decoder = story_lean_decoder();
  tenon_status status = story_init(&instance);
  if (status == TENON_OK) status = tenon_start(&engine, &sequence, prompt, count, kCapacity - count);
  for (int32_t printed = 0; status == TENON_OK && sequence.phase == TENON_RUNNING;) {
    status = tenon_advance(&engine, &sequence, 1);
    /* A watchdog would be fed here. */
    while (printed < sequence.length) print_token(tokens[printed++]);
  }
  print_token(TENON_END_OF_TEXT);
  return status == TENON_OK ? sequence.status : status;
}

int main(void) {
  const tenon_status status = tell();
  board_print("\n");
  if (status == TENON_OK) return 0;
  board_print(tenon_status_text(status));
  board_print("\n");
  return 1;
}
