/* Classifies the held-out recordings, and counts how often the model is right and agrees with PyTorch. */
#include "board.h"
#include "vibration.h"

enum { kSamples = VIBRATION_MAX_SAMPLES_LENGTH, kFaults = VIBRATION_SCORES_WIDTH };

/* As train.py writes them. On a real machine, the counts would come from the accelerometer. */
struct Recording {
  int8_t fault;
  int8_t pytorch_answer;
  int8_t counts[kSamples];
};
extern const struct Recording recordings[], recordings_end[];
__asm__(
    ".pushsection .rodata\n"
    "recordings: .incbin \"held_out.bin\"\n"
    "recordings_end:\n"
    ".popsection");

static uint8_t state[VIBRATION_STATE_BYTES] __attribute__((aligned(TENON_ALIGNMENT)));
static uint8_t scratch[VIBRATION_SCRATCH_BYTES] __attribute__((aligned(TENON_ALIGNMENT)));
static const tenon_instance instance = {.weights = vibration_weights,
                                        .weights_bytes = sizeof(vibration_weights),
                                        .state = state,
                                        .state_bytes = sizeof(state),
                                        .scratch = scratch,
                                        .scratch_bytes = sizeof(scratch)};

static tenon_status classify(const int8_t* counts, int* fault) {
  static float signal[kSamples];
  float scores[kFaults] = {0};
  for (int sample = 0; sample < kSamples; ++sample) signal[sample] = counts[sample];
  const tenon_status status = vibration_run(&instance, signal, kSamples, scores);
  *fault = 0;
  for (int other = 1; other < kFaults; ++other) {
    if (scores[other] > scores[*fault]) *fault = other;
  }
  return status;
}

static void print_count(unsigned count, const char* what) {
  board_print_number(count);
  board_print(what);
}

int main(void) {
  unsigned all = 0;
  unsigned right = 0;
  unsigned agreeing = 0;
  tenon_status status = vibration_init(&instance);
  for (const struct Recording* next = recordings; next < recordings_end && status == TENON_OK; ++next) {
    int fault = 0;
    status = classify(next->counts, &fault);
    all += 1;
    right += fault == next->fault;
    agreeing += fault == next->pytorch_answer;
  }
  if (status != TENON_OK) {
    board_print(tenon_status_text(status));
    return 1;
  }
  print_count(all, " held-out recordings: ");
  print_count(right, " right, ");
  print_count(agreeing, " as PyTorch answers\n");
  return 0;
}
