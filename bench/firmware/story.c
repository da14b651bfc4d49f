/* Decodes greedily from token 1. Prints the ids, the instructions of all tokens together, and bytes of stack.
 */
#include "story.h"

#include "../../examples/firmware/board/board.h"

#define TOKENS 128

static void print_line(uint64_t number) {
  board_print_number(number);
  board_print("\n");
}

int main(void) {
  static int32_t ids[TOKENS];
  int32_t token = 1;
  uint64_t instructions = 0;
  board_paint_stack();
  int status = story_start();
  for (int position = 0; position < TOKENS && status == 0; ++position) {
    const uint64_t before = board_instructions();
    status = story_next(&token, position);
    instructions += board_instructions() - before;
    ids[position] = token;
  }
  const size_t stack = board_stack_used();
  for (int position = 0; position < TOKENS; ++position) print_line((uint64_t)ids[position]);
  print_line(instructions);
  print_line(stack);
  return status;
}
