/* The story from llama2.c's runq.c. The linker sends its calls to the C library here, where its one file is
 * `checkpoint` and its heap is an array. */
#include <string.h>

#include "story.h"

/* NOLINTBEGIN(bugprone-reserved-identifier, modernize-*): the linker's names for wrappers, in C. */
extern const char checkpoint[];
void build_transformer(void* transformer, const char* path);
float* forward(void* transformer, int token, int position);

static size_t read_so_far;
static uint64_t transformer[64];

const void* __wrap_fopen(void) { return checkpoint; }
const void* __wrap_mmap(void) { return checkpoint; }
int __wrap_open(void) { return 0; }
int __wrap_fseek(void) { return 0; }
int __wrap_ftell(void) { return 0; }
int __wrap_fclose(void) { return 0; }
void __wrap_fprintf(void) { __builtin_trap(); }
void __wrap_fwrite(void) { __builtin_trap(); }
void __wrap_exit(void) { __builtin_trap(); }

size_t __wrap_fread(void* to, size_t size, size_t count) {
  memcpy(to, checkpoint + read_so_far, size * count);
  read_so_far += size * count;
  return count;
}

void* __wrap_malloc(size_t bytes) {
  static uint64_t heap[48 * 1024];
  static size_t used;
  uint64_t* piece = heap + used;
  used += (bytes + 7) / 8;
  return used <= sizeof(heap) / 8 ? piece : NULL;
}

void* __wrap_calloc(size_t count, size_t size) { return __wrap_malloc(count * size); }

int story_start(void) {
  build_transformer(transformer, "");
  return 0;
}

int story_next(int32_t* token, int position) {
  const float* logits = forward(transformer, (int)*token, position);
  int32_t best = 0;
  for (int32_t id = 1; id < 512; ++id) best = logits[id] > logits[best] ? id : best;
  *token = best;
  return 0;
}
/* NOLINTEND(bugprone-reserved-identifier, modernize-*) */
