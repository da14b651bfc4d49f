/* Cortex-M55. Code and variables lie in the tightly coupled memories, and weights in the serial flash. */
MEMORY {
  CODE (rx) : ORIGIN = 0x00000000, LENGTH = 512K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
  CONSTANTS (r) : ORIGIN = 0x28000000, LENGTH = 8M
}
board_clock_mhz = 32;
INCLUDE sections.ld
