"""A user's own C program on the emulated boards."""

PROGRAM = r"""#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static volatile float one = 1;
int main(void) {
  printf("%.3f\n%s", expf(one), malloc(100 << 20) ? "too much heap" : "no line end");
  return 3;
}
"""


def test_a_program_prints_floats_to_the_last_byte_and_only_on_its_own_core(shell):
    shell.write("main.c", PROGRAM)
    shell("tenon gen toy --target cortex-m55 --standalone -o model")
    assert shell("examples/firmware/emulate cortex-m55 model main.c", exit_code=3) == "2.718\nno line end"
    assert "--target cortex-m4" in shell("examples/firmware/emulate cortex-m4 model main.c", exit_code=2)
