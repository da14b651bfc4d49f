/* What all the boards share. For another size of stack, pass -Wl,--defsym=board_stack_bytes=N before -T. */
ENTRY(board_reset)
board_stack_bytes = DEFINED(board_stack_bytes) ? board_stack_bytes : 8K;

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > CODE
  .text : { *(.text .text.*) } > CODE
  .ARM.exidx : { *(.ARM.exidx*) } > CODE
  .rodata : { *(.rodata .rodata.*) } > CONSTANTS

  /* At the start of RAM, so that an overflow stops the program instead of changing its variables. */
  .stack (NOLOAD) : ALIGN(8) {
    board_stack_bottom = .;
    . += board_stack_bytes;
    board_stack_top = .;
  } > RAM
  .data : { board_data = .; *(.data .data.*) board_data_end = .; } > RAM AT > CONSTANTS
  .bss (NOLOAD) : { board_bss = .; *(.bss .bss.* COMMON) board_bss_end = .; } > RAM
  board_data_image = LOADADDR(.data);
  board_ram_end = ORIGIN(RAM) + LENGTH(RAM);

  .init_array : { KEEP(*(.init_array*)) } > CONSTANTS
  ASSERT(SIZEOF(.init_array) == 0, "this start-up code runs no static constructors")
}
