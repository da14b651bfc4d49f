/* What a program needs on QEMU's Cortex-M boards. Its `main` is called with the FPU on, and what that returns
 * becomes QEMU's exit code. Valid C99 and C++. */
#ifndef TENON_BOARD_H_
#define TENON_BOARD_H_

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These write to QEMU's standard output, in far less flash than `printf` takes. */
void board_write(const void* bytes, size_t count);
void board_print(const char* text);
void board_print_number(uint64_t number);

/* Instructions since reset, to within 40, if QEMU runs with `-icount shift=0`. The timer behind it wraps, so
 * calls must lie less than 500 million instructions apart. */
uint64_t board_instructions(void);

/* Fills the stack below the caller with a pattern. */
void board_paint_stack(void);

/* How far below the caller of `board_paint_stack` that pattern has been overwritten since, in bytes. */
size_t board_stack_used(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
