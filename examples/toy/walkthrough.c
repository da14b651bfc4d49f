/* Follows "<bos> 我 爱" through the toy, in plain C. Every number comes from the generated code's taps. */
#include <stdio.h>
#include <string.h>

#include "toy.h"

static const char* const kWords[] = {"<bos>", "我", "爱", "猫", "狗", "<eos>"};

/* The compiler lays the memory out; nothing is allocated. */
static _Alignas(TENON_ALIGNMENT) unsigned char weights[TOY_WEIGHTS_BYTES];
static _Alignas(TENON_ALIGNMENT) unsigned char state[TOY_STATE_BYTES];
static _Alignas(TENON_ALIGNMENT) unsigned char scratch[TOY_SCRATCH_BYTES];

typedef struct {
  const char* name;
  const char* title;
  int rows;
  int columns;
  float values[TOY_CHUNK][TOY_LOGITS_WIDTH];
} Table;

enum { kScores, kWeights, kAttention, kHidden, kProbabilities, kTables };

static void record(void* listener, const tenon_tap* tap) {
  Table* tables = listener;
  for (int which = 0; which < kTables; ++which) {
    Table* table = &tables[which];
    if (strcmp(table->name, tap->name) != 0) continue;
    /* Scores and weights have a column for each slot of the ring; only the first few are filled yet. */
    table->rows = tap->rows;
    table->columns = which <= kWeights ? (int)tap->position + tap->rows : tap->width;
    for (int row = 0; row < table->rows; ++row) {
      for (int column = 0; column < table->columns; ++column) {
        table->values[row][column] = tap->values[(row * tap->stride) + column];
      }
    }
  }
}

static void print(const Table* table) {
  printf("%s, %d x %d\n", table->title, table->rows, table->columns);
  for (int row = 0; row < table->rows; ++row) {
    for (int column = 0; column < table->columns; ++column) printf("%9.5f", table->values[row][column]);
    printf("\n");
  }
}

static int failed(tenon_status status) {
  if (status != TENON_OK) fprintf(stderr, "error: %s\n", tenon_status_text(status));
  return status != TENON_OK;
}

int main(void) {
  Table tables[kTables] = {{.name = "attention.scores", .title = "Scores before the causal mask"},
                           {.name = "attention.weights", .title = "Attention weights"},
                           {.name = "attention", .title = "Attention output"},
                           {.name = "hidden", .title = "Final hidden state"},
                           {.name = "probabilities", .title = "Probabilities"}};
  Table logits = {.title = "Logits", .rows = 3, .columns = TOY_LOGITS_WIDTH};
  tenon_instance toy = {
      weights, 0, state, sizeof(state), scratch, sizeof(scratch), {}, {record, nullptr, tables}};
  FILE* image = fopen(TOY_WEIGHTS_PATH, "rb");
  if (image != nullptr) {
    toy.weights_bytes = fread(weights, 1, sizeof(weights), image);
    fclose(image);
  }

  const int32_t prompt[] = {0, 1, 2};
  int32_t next = 0;
  if (failed(toy_init(&toy)) || failed(toy_step(&toy, prompt, 3, 3, logits.values[0])) ||
      failed(toy_greedy(logits.values[2], &next))) {
    return 1;
  }
  for (int which = 0; which < kProbabilities; ++which) print(&tables[which]);
  print(&logits);
  print(&tables[kProbabilities]);
  printf("The cache holds %d entries, also once id %d is chosen. Feeding it gives:\n",
         (int)toy_position(&toy), next);

  int32_t after = 0;
  if (failed(toy_step(&toy, &next, 1, 1, logits.values[0])) || failed(toy_greedy(logits.values[0], &after))) {
    return 1;
  }
  print(&tables[kScores]);
  printf("The cache holds %d entries, and id %d, %s, ends the sentence.\n\n", (int)toy_position(&toy), after,
         kWords[after]);
  printf("%s %s %s -> %s\n", kWords[prompt[0]], kWords[prompt[1]], kWords[prompt[2]], kWords[next]);
  return 0;
}
