/* Sampling, batches, speculation, beam search and scoring for any generated decoder. Valid C99 and C++.
 * The caller owns all memory. No call runs more than one step of the model. See docs/decoding.md. */
#ifndef TENON_RUNTIME_DECODING_DECODING_H_
#define TENON_RUNTIME_DECODING_DECODING_H_

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C. */
#include "runtime/decoding/decoder.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model and memory to work in. Nothing in that memory outlives a call. */
typedef struct tenon_engine {
  tenon_decoder decoder;
  const tenon_instance* instance;
  int32_t rows;   /* Rows of logits held at once: one for each sequence, beam, draft or scored token. */
  int32_t budget; /* The most tokens that one call feeds. At least `rows`. */
  void* memory;   /* Aligned to TENON_ALIGNMENT. */
  size_t bytes;
} tenon_engine;

#define TENON_ENGINE_BYTES(vocabulary, rows, budget) \
  (((vocabulary) + 15ULL) / 16 * 64 * ((rows) + 1ULL) + 16ULL * (rows) + 4ULL * (budget))

/* The same, or 0 if an argument is out of range. */
size_t tenon_engine_bytes(const tenon_decoder* decoder, int32_t rows, int32_t budget);

typedef struct tenon_bytes {
  const char* data;
  size_t size;
} tenon_bytes;

typedef struct tenon_forced {
  int32_t index; /* In the sequence's tokens. A forced BOS has 1. */
  int32_t id;
} tenon_forced;

/* How tokens are chosen, in the order that the members apply. Zero turns each off, so all zero is greedy. */
typedef struct tenon_sampling {
  float repetition_penalty;
  int32_t no_repeat_ngram_size;
  const tenon_ids* bad_words; /* The last id of each is banned after the others. */
  int32_t bad_word_count;
  int32_t min_length;     /* No EOS before so many tokens, the prompt's included, */
  int32_t min_new_tokens; /* and before so many new ones. */
  const tenon_forced* forced;
  int32_t forced_count;
  tenon_ids forced_eos; /* The last token that `max_tokens` allows is one of these. */
  tenon_ids suppress;
  tenon_ids begin_suppress; /* For the first new token that is not forced. */
  /* May change any score, and bans an id with -infinity. Without beams it runs once for each new token. */
  void (*mask)(void* masker, const int32_t* tokens, int32_t length, float* scores);
  void* masker;

  float temperature; /* Below 1e-6 the best token is taken, and the next four do not matter. */
  int32_t top_k;
  float top_p;
  float min_p;
  uint64_t seed;

  tenon_ids eos; /* With null `data`, the model's own. */
  const tenon_bytes* stop_strings;
  int32_t stop_string_count;
  tenon_bytes (*spell)(const void* speller, int32_t id); /* The text of an id, for the stop strings. */
  const void* speller;
} tenon_sampling;

typedef enum tenon_phase {
  TENON_IDLE = 0,
  TENON_RUNNING,
  TENON_STOP_EOS,
  TENON_STOP_STRING,
  TENON_STOP_LENGTH,
  TENON_STOP_CONTEXT,
  TENON_STOP_ERROR
} tenon_phase;

typedef struct tenon_drafter tenon_drafter;

/* A prompt and the tokens that follow it. Start from all zero, and set the first group. */
typedef struct tenon_sequence {
  int32_t* tokens;
  int32_t capacity;
  tenon_sampling sampling;
  void* state;              /* Of NAME_STATE_BYTES, and initialised or forked. Null is the instance's own. */
  float* log_probabilities; /* Null, or room for one for each new token. */
  tenon_drafter* drafter;   /* Null, or this sequence's own. */

  tenon_phase phase;   /* Set it to TENON_IDLE to leave a batch early. */
  tenon_status status; /* The cause of TENON_STOP_ERROR. */
  int32_t prompt_length;
  int32_t length;     /* The new tokens lie from `prompt_length` up to here, a final EOS included. */
  int32_t max_length; /* The prompt's length and `max_tokens`. */
  int32_t fed;        /* First tokens that the state holds, */
  int64_t dropped;    /* after so many that `tenon_resume` has let go. */
  uint64_t stamp;     /* Tells whether another call has changed the state since. 0 takes `fed` on trust. */
} tenon_sequence;

/* Copies in a prompt, to be followed by up to `max_tokens` tokens. The capacity must hold what the context
 * allows of both. The state keeps what was encoded, and what the prompt shares with the first `fed` tokens if
 * it can rewind to there. For a restored or forked state, take a new sequence and set `tokens` and `fed` to
 * what it holds. */
tenon_status tenon_start(const tenon_engine* engine, tenon_sequence* sequence, const int32_t* prompt,
                         int32_t count, int32_t max_tokens);

/* Goes on for `max_tokens` more, with only the last `kept` tokens left in the array as its prompt. The state
 * forgets nothing, so a small array serves an endless stream. */
tenon_status tenon_resume(const tenon_engine* engine, tenon_sequence* sequence, int32_t kept,
                          int32_t max_tokens);

/* One step for all of `count` sequences that are running. Each feeds a part of its prompt, or gains tokens.
 * Logits that give no token stop only their own sequence, with TENON_STOP_ERROR. */
tenon_status tenon_advance(const tenon_engine* engine, tenon_sequence* sequences, int32_t count);

/* For a loop of the caller's own: appends the token that follows from a row of logits, which it destroys. */
tenon_status tenon_choose(const tenon_engine* engine, tenon_sequence* sequence, float* logits);

/* Turns a row of logits into the distribution that `tenon_choose` draws from, or takes the best of. */
tenon_status tenon_probabilities(const tenon_engine* engine, const tenon_sequence* sequence, float* logits);

/* As in tenon_sampling. */
typedef struct tenon_filters {
  float temperature;
  int32_t top_k;
  float top_p;
  float min_p;
  uint64_t seed;
} tenon_filters;

/* Sampling in the least code, with no sequence and no rule but the declaration's `suppress`: picks the token
 * for `position` from a row of logits, which it destroys. */
tenon_status tenon_draw(const tenon_engine* engine, const tenon_filters* filters, int64_t position,
                        float* logits, int32_t* token);

/* Guesses a sequence's next tokens, so that one step checks several. It changes no result. */
struct tenon_drafter {
  /* Writes up to `*count` guesses from `tokens[length]` on, and sets `*count` to their number. */
  tenon_status (*propose)(tenon_drafter* self, const tenon_engine* engine, int32_t* tokens, int32_t length,
                          int32_t* count);
  const void* source; /* For `propose`. */
  int32_t most;       /* Guesses in one step. */

  int64_t drafted; /* Totals, */
  int64_t accepted;
  int32_t last_drafted; /* and the same for the latest step. */
  int32_t last_accepted;
  int32_t unchanged; /* The engine lowers it to the first token that it overwrites. */
  int32_t width;     /* Guesses that are worth trying now, */
  int32_t pause;     /* after so many steps without any. */
  int32_t failures;
};

/* Guesses that the text goes on as it did where its last tokens stood before. */
tenon_drafter tenon_lookup_drafter(void);

/* Guesses with a smaller model of the same vocabulary, on an engine, memory and state of its own. */
tenon_drafter tenon_model_drafter(const tenon_engine* draft);

typedef enum tenon_early_stopping {
  TENON_EARLY_STOPPING_FALSE = 0,
  TENON_EARLY_STOPPING_TRUE,
  TENON_EARLY_STOPPING_NEVER
} tenon_early_stopping;

/* A beam search. Start from all zero, and set the first group. */
typedef struct tenon_beams {
  int32_t width;
  float length_penalty; /* A score is a sum of log-probabilities over the new tokens to this power. */
  tenon_early_stopping early_stopping;
  int32_t renormalize_logits; /* Nonzero makes the scores sum to 1 again after bans and penalties. */
  void* memory;               /* Aligned to TENON_ALIGNMENT. It holds the beams' states and the results. */
  size_t bytes;

  int32_t found;  /* Results so far. */
  int32_t length; /* Of the beams that are running. */
} tenon_beams;

#define TENON_BEAMS_BYTES(branch_bytes, width, capacity) \
  ((((branch_bytes) + 63ULL) / 64 * 64 + 128 + 8ULL * (capacity)) * (width))

/* The same, or 0 if an argument is out of range. `capacity` is the sequence's. */
size_t tenon_beams_bytes(const tenon_decoder* decoder, int32_t width, int32_t capacity);

typedef struct tenon_hypothesis {
  tenon_ids tokens; /* The new ones. */
  float score;
  tenon_phase stop;
} tenon_hypothesis;

/* One step of a search, in place of `tenon_advance`. When the sequence stops, it holds the best result. */
tenon_status tenon_search(const tenon_engine* engine, tenon_sequence* sequence, tenon_beams* beams);

/* The `found` results, best first. They lie in the beams' memory. */
const tenon_hypothesis* tenon_hypotheses(const tenon_beams* beams);

/* A text to be scored, after whatever the instance's state holds. Start from all zero. */
typedef struct tenon_scoring {
  tenon_ids text;
  tenon_ids rows; /* The ascending indices of the tokens whose logits matter. With null `data`, all. */
  /* Null, or for each of those the log-probability of the token after it. The text's last has none. */
  float* log_probabilities;
  void (*visit)(void* visitor, int32_t row, const float* logits); /* Null, or it sees each of those. */
  void* visitor;

  int32_t fed; /* It is done when this is the text's count. */
  int32_t scored;
} tenon_scoring;

/* One step of scoring. */
tenon_status tenon_score(const tenon_engine* engine, tenon_scoring* scoring);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif /* TENON_RUNTIME_DECODING_DECODING_H_ */
