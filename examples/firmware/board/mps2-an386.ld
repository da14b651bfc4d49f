/* Cortex-M4 */
MEMORY {
  CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}
REGION_ALIAS("CONSTANTS", CODE);
board_clock_mhz = 25;
INCLUDE sections.ld
