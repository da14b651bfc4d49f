/* Starts a model from images and memory with one fault each, and prints what it says. */
#include <string.h>

#include "examples/firmware/board/board.h"
#include "runtime/tenon.h"

extern const tenon_instance instance;
extern const char other_image[];
tenon_status model_init(const tenon_instance*);

static unsigned char copy[4096] __attribute__((aligned(TENON_ALIGNMENT)));
static tenon_instance trial;

/* Leaves a whole instance for the next trial. */
static void attempt(const char* name) {
  board_print(name);
  board_print(": ");
  board_print(tenon_status_text(model_init(&trial)));
  board_print("\n");
  trial = instance;
  trial.weights = memcpy(copy, instance.weights, instance.weights_bytes);
}

int main(void) {
  trial = instance;
  attempt("whole");
  copy[instance.weights_bytes - 1] ^= 0x10;
  attempt("flipped bit");
  --trial.weights_bytes;
  attempt("short image");
  memset(copy, 0xff, sizeof(copy));
  attempt("erased flash");
  trial.weights = other_image;
  attempt("other model");
  --trial.state_bytes;
  attempt("short state");
  --trial.scratch_bytes;
  attempt("short scratch");
  trial.weights = memcpy(copy + 1, instance.weights, instance.weights_bytes);
  attempt("misaligned image");
  trial.state = (char*)instance.state + 2;
  attempt("misaligned state");
  trial.scratch = (char*)instance.scratch + 32;
  attempt("misaligned scratch");
  return 0;
}
