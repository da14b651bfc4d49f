/* A decoder of at most 512 words, for story.c. Both functions return 0, or why they failed. */
#ifndef TENON_BENCH_STORY_H_
#define TENON_BENCH_STORY_H_

#include <stdint.h> /* NOLINT(modernize-deprecated-headers): this is C. */

int story_start(void); /* NOLINT(modernize-redundant-void-arg) */

/* Feeds `token` and replaces it with the likeliest next one. */
int story_next(int32_t* token, int position);

#endif
