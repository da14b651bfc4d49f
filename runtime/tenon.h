/* The types that every generated model's interface shares. Valid C99 and C++. */
#ifndef TENON_RUNTIME_TENON_H_
#define TENON_RUNTIME_TENON_H_

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

/* Weights, state and scratch start on a multiple of this many bytes. */
#define TENON_ALIGNMENT 64

/* A call that does not return TENON_OK has changed nothing in the state. */
typedef enum tenon_status {
  TENON_OK = 0,
  TENON_NULL_POINTER,
  TENON_MISALIGNED,
  TENON_SHORT_MEMORY,
  TENON_NOT_AN_IMAGE,
  TENON_IMAGE_VERSION,
  TENON_OTHER_MODEL,
  TENON_DAMAGED_IMAGE,
  TENON_NOT_INITIALISED,
  TENON_NOT_ENCODED,
  TENON_BAD_TOKEN,
  TENON_BAD_COUNT,
  TENON_WRONG_EXTENT,
  TENON_TOO_SHORT,
  TENON_TOO_LONG,
  TENON_CONTEXT_FULL,
  TENON_NOT_FINITE,
  TENON_CANNOT_REWIND,
  TENON_REPEATED_STATE,
  TENON_STALE_BRANCH,
  TENON_NOT_A_STATE,
  TENON_STATE_VERSION,
  TENON_OTHER_STATE,
  TENON_DAMAGED_STATE,
  TENON_BAD_SETTING,
  TENON_NOT_RUNNING,
  TENON_MOVED_STATE,
  TENON_TOO_FEW_ROWS,
  TENON_NOT_WITH_BEAMS,
  TENON_OTHER_VOCABULARY
} tenon_status;

static inline const char* tenon_status_text(tenon_status status) {
  switch (status) {
    case TENON_OK: return "ok";
    case TENON_NULL_POINTER: return "a pointer is null";
    case TENON_MISALIGNED: return "weights, state or scratch are not aligned to 64 bytes";
    case TENON_SHORT_MEMORY: return "a piece of memory is smaller than the model needs";
    case TENON_NOT_AN_IMAGE: return "the weights are not a Tenon image";
    case TENON_IMAGE_VERSION: return "the weight image has a format version that this code does not know";
    case TENON_OTHER_MODEL: return "the weight image was packed for another model or precision";
    case TENON_DAMAGED_IMAGE: return "the weight image is cut short or damaged";
    case TENON_NOT_INITIALISED: return "the state was not initialised for this model";
    case TENON_NOT_ENCODED: return "nothing has been encoded yet";
    case TENON_BAD_TOKEN: return "a token id is out of range";
    case TENON_BAD_COUNT: return "the wanted rows are fewer than none or more than were fed";
    case TENON_WRONG_EXTENT: return "a buffer does not hold the rows that the call needs";
    case TENON_TOO_SHORT: return "an input is empty or too short";
    case TENON_TOO_LONG: return "an input is too long";
    case TENON_CONTEXT_FULL: return "context full: the input is too long for the room that is left";
    case TENON_NOT_FINITE: return "the logits are not finite";
    case TENON_CANNOT_REWIND:
      return "that position lies ahead, or a ring has overwritten what comes before it";
    case TENON_REPEATED_STATE: return "one state is named twice in a call";
    case TENON_STALE_BRANCH: return "the state that this one branched from has changed, or is being fed";
    case TENON_NOT_A_STATE: return "the bytes are not a saved state";
    case TENON_STATE_VERSION: return "the saved state has a format version that this code does not know";
    case TENON_OTHER_STATE: return "the state was saved with other weights or another kind of cache";
    case TENON_DAMAGED_STATE: return "the saved state is cut short or damaged";
    case TENON_BAD_SETTING: return "a decoding setting is out of range";
    case TENON_NOT_RUNNING: return "the sequence was not started, or has stopped";
    case TENON_MOVED_STATE: return "the sequence's state was changed by another call";
    case TENON_TOO_FEW_ROWS: return "the engine has fewer rows than there are sequences or beams";
    case TENON_NOT_WITH_BEAMS:
      return "beams do not go with sampling, drafts, each token's log-probability or a lean decoder";
    case TENON_OTHER_VOCABULARY: return "the draft model has another vocabulary";
  }
  return "unknown status";
}

/* Memory that a thread is likely to read next. A pool may prefetch it while that thread waits, or ignore it.
 * It may be empty, which leaves an earlier hint standing, and it may lie outside any mapping. */
typedef struct tenon_hint {
  uintptr_t address;
  size_t bytes;
} tenon_hint;

typedef tenon_hint (*tenon_task)(void* closure, int32_t index, int32_t worker);

/* Threads that the caller lends. All zero means that the calling thread does everything. */
typedef struct tenon_threads {
  /* Calls `task` once for each index below `tasks` and returns when all are done. Calls that overlap in time
   * have different values of `worker`, each below `count`. */
  void (*parallel_for)(void* pool, int32_t tasks, tenon_task task, void* closure);
  void* pool;
  int32_t count;
} tenon_threads;

/* Some rows of an inner value, valid during the call that reports them. */
typedef struct tenon_tap {
  const char* name;
  int32_t index;    /* Counts the taps of one name: in a stack of layers, the layer. */
  int64_t position; /* Of the first row. */
  int32_t rows;
  int32_t width;
  int32_t stride; /* Floats from one row to the next. */
  const float* values;
  const void* state; /* Tells the sequences of a batch apart. */
} tenon_tap;

/* Hears from a model that was generated with taps, or for profiling. All zero means that nobody listens. */
typedef struct tenon_observer {
  void (*report)(void* listener, const tenon_tap* tap);
  void (*kernel_done)(void* listener, int32_t kernel);
  void* listener;
} tenon_observer;

/* All that a model runs on. The caller owns it. Instances may share weights, and scratch too if their calls
 * never overlap. */
typedef struct tenon_instance {
  const void* weights;
  size_t weights_bytes;
  void* state;
  size_t state_bytes;
  void* scratch;
  size_t scratch_bytes;
  tenon_threads threads;
  tenon_observer observer;
} tenon_instance;

/* One sequence's part of a batch. */
typedef struct tenon_feed {
  void* state;
  int32_t count;  /* Tokens to feed. */
  int32_t wanted; /* Of the last of them, how many have outputs. */
} tenon_feed;

/* A model's exact needs. */
typedef struct tenon_needs {
  uint64_t layout; /* Identifies the images that fit. */
  size_t weights_bytes;
  size_t state_bytes;
  size_t scratch_bytes;        /* For one thread. */
  size_t thread_scratch_bytes; /* More for each further thread. */
  size_t branch_bytes;         /* Of a state that is only ever a branch. */
} tenon_needs;

static inline size_t tenon_scratch_bytes(tenon_needs needs, int32_t threads) {
  return needs.scratch_bytes + (threads > 1 ? (size_t)(threads - 1) * needs.thread_scratch_bytes : 0);
}
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif /* TENON_RUNTIME_TENON_H_ */
