/* A generated decoder from ids to logits, as the decoding library sees it. Valid C99 and C++. */
#ifndef TENON_RUNTIME_DECODING_DECODER_H_
#define TENON_RUNTIME_DECODING_DECODER_H_

/* NOLINTBEGIN(modernize-*): this is C. */
#include "runtime/tenon.h"

typedef struct tenon_ids {
  const int32_t* data;
  int32_t count;
} tenon_ids;

typedef struct tenon_tally {
  int32_t count;
  float sum;
} tenon_tally;

/* All the work on whole rows of logits. It is compiled with the model, for the model's instruction set. */
typedef struct tenon_row_passes {
  /* The first of a row's largest values, or TENON_NOT_FINITE. */
  tenon_status (*largest)(const float* row, int32_t* id);
  void (*add)(float* values, int32_t count, float amount);
  /* Writes exp((value - peak) x scale), or 0 for a value below `cut`, and returns the sum. */
  float (*exponentiate)(const float* values, int32_t count, float peak, float scale, float cut, float* to);
  /* Of the values that are at least `cut`. */
  tenon_tally (*tally)(const float* values, int32_t count, float cut);
  /* Copies the values strictly between the bounds. `to` has room for `count`, rounded up to 16. */
  tenon_tally (*keep)(const float* values, int32_t count, float low, float high, float* to);
  float (*log)(float value);
} tenon_row_passes;

/* From NAME_decoder(). The members are the constants and functions of NAME.h. */
typedef struct tenon_decoder {
  int32_t vocabulary;
  int32_t context;
  int32_t chunk;
  int32_t rewind_tokens;
  int32_t start_token; /* The prompt of an encoder-decoder. */
  size_t state_bytes;
  size_t branch_bytes;
  tenon_ids eos;
  tenon_ids suppress;
  tenon_row_passes passes;
  /* Null unless the model has an encoder whose one input is ids. */
  tenon_status (*encode)(const tenon_instance*, const int32_t* ids, int32_t count);
  tenon_status (*step_batch)(const tenon_instance*, const int32_t* ids, const tenon_feed* feeds,
                             int32_t feed_count, float* logits);
  int64_t (*position)(const tenon_instance*);
  tenon_status (*rewind)(const tenon_instance*, int64_t position);
  /* Null from NAME_lean_decoder(). */
  tenon_status (*fork)(const tenon_instance*, const void* from, int64_t common);
  tenon_status (*branch)(const tenon_instance*, void* trunk);
} tenon_decoder;
/* NOLINTEND(modernize-*) */

#endif /* TENON_RUNTIME_DECODING_DECODER_H_ */
