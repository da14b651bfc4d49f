/* What a model's `text` function keeps from one id to the next. Valid C99 and C++. */
#ifndef TENON_RUNTIME_TEXT_H_
#define TENON_RUNTIME_TEXT_H_

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

/* In place of an id, this ends a text. A character that was left unfinished comes out as U+FFFD. */
#define TENON_END_OF_TEXT (-1)

/* Where a text stands. All zero is its start. */
typedef struct tenon_text {
  uint8_t started; /* Set it to go on after a prompt, which keeps the space before the first word. */
  uint8_t held_bytes;
  uint8_t held[4]; /* The start of a character whose end lies in a later token. */
} tenon_text;
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif /* TENON_RUNTIME_TEXT_H_ */
