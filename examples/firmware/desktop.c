/* A board's output on a desktop, so that the same programs run there. */
#include <inttypes.h>
#include <stdio.h>

#include "board.h"

void board_write(const void* bytes, size_t count) { (void)fwrite(bytes, 1, count, stdout); }

void board_print(const char* text) { (void)fputs(text, stdout); }

void board_print_number(uint64_t number) { printf("%" PRIu64, number); }
