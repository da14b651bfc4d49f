/* Start-up code, output and measurement. It compiles as C99 and as C++. */
#include "board.h"

#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(modernize-*, performance-no-int-to-ptr, performance-enum-size): C, and registers at addresses.
 */
#ifdef __cplusplus
extern "C" {
#endif

/* From the linker script. The clock is a number in the guise of an address. */
extern uint32_t board_stack_bottom[], board_stack_top[];
extern char board_data_image[], board_data[], board_data_end[], board_bss[], board_bss_end[];
extern char board_ram_end[], board_clock_mhz[];

/* C++ does not let a program call `main` by that name. */
int board_main(void) __asm__("main");
void board_reset(void);

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_VALUE REGISTER(0xe000e018)
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)

enum { kSystickMask = 0xffffff, kFaultExitCode = 70 };

/* Semihosting: a breakpoint asks the debugger, here QEMU, to do something on the host. */
enum { kOpen = 0x01, kWrite = 0x05, kExit = 0x20 };

__attribute__((naked, noinline)) static uintptr_t ask_host(__attribute__((unused)) int operation,
                                                           __attribute__((unused))
                                                           const uintptr_t* arguments) {
  __asm__ volatile("bkpt 0xab\n bx lr");
}

static uintptr_t call_host(int operation, uintptr_t first, uintptr_t second, uintptr_t third) {
  const uintptr_t arguments[] = {first, second, third};
  __asm__ volatile("" : : "r"(arguments) : "memory");
  return ask_host(operation, arguments);
}

static uintptr_t standard_output;

void board_write(const void* bytes, size_t count) {
  call_host(kWrite, standard_output, (uintptr_t)bytes, count);
}

void board_print(const char* text) { board_write(text, strlen(text)); }

void board_print_number(uint64_t number) {
  char digits[20];
  char* const end = digits + sizeof(digits);
  char* first = end;
  do {
    *--first = (char)('0' + (number % 10));
    number /= 10;
  } while (number != 0);
  board_write(first, (size_t)(end - first));
}

/* What newlib needs for `printf`, which allocates. */
int board_write_file(int file, const void* bytes, size_t count) __asm__("_write");
void* board_grow_heap(ptrdiff_t bytes) __asm__("_sbrk");
void board_exit(int exit_code) __asm__("_exit");
#pragma weak fflush /* A program that does not print links none of it. */

int board_write_file(__attribute__((unused)) int file, const void* bytes, size_t count) {
  board_write(bytes, count);
  return (int)count;
}

void* board_grow_heap(ptrdiff_t bytes) {
  static char* end = board_bss_end;
  if (bytes > board_ram_end - end) return (void*)-1;
  end += bytes;
  return end - bytes;
}

void board_exit(int exit_code) {
  const uintptr_t application_exit = 0x20026;
  call_host(kExit, application_exit, (uintptr_t)exit_code, 0);
}

/* Under `-icount shift=0`, an instruction takes one nanosecond of the board's time. */
uint64_t board_instructions(void) {
  static uint32_t last_value;
  static uint64_t ticks;
  const uint32_t value = SYSTICK_VALUE;
  ticks += (last_value - value) & kSystickMask;
  last_value = value;
  return ticks * 1000 / (uintptr_t)board_clock_mhz;
}

#define STACK_PAINT 0x5ca1ab1e
#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

uint32_t* board_painted_end;

/* In assembly, since compiled code might have a frame and paint over it. */
__attribute__((naked, noinline)) void board_paint_stack(void) {
  __asm__ volatile(
      "   mov r2, sp\n"
      "   ldr r0, =board_painted_end\n"
      "   str r2, [r0]\n"
      "   ldr r0, =board_stack_bottom\n"
      "   ldr r1, =" TEXT_OF(STACK_PAINT) "\n"
      "1: str r1, [r0], #4\n"
      "   cmp r0, r2\n"
      "   blo 1b\n"
      "   bx lr\n"
      "   .ltorg");
}

__attribute__((noinline)) size_t board_stack_used(void) {
  const volatile uint32_t* word = board_stack_bottom;
  while (word < board_painted_end && *word == STACK_PAINT) ++word;
  return (size_t)(board_painted_end - word) * sizeof(uint32_t);
}

static void fault(void) {
  board_print("the processor faulted\n");
  board_exit(kFaultExitCode);
}

void board_reset(void) {
  COPROCESSOR_ACCESS |= 0xfU << 20; /* The FPU, and Helium with it. */
  __asm__ volatile("dsb\n isb" : : : "memory");
  memcpy(board_data, board_data_image, (size_t)(board_data_end - board_data));
  memset(board_bss, 0, (size_t)(board_bss_end - board_bss));

  SYSTICK_RELOAD = kSystickMask;
  SYSTICK_VALUE = 0;
  SYSTICK_CONTROL = 5; /* Count the processor's clock, without interrupts. */

  const uintptr_t for_writing = 4;
  standard_output = call_host(kOpen, (uintptr_t)":tt", for_writing, strlen(":tt"));
  const int exit_code = board_main();
  if (fflush) fflush(NULL);
  board_exit(exit_code);
}

/* No interrupt is enabled, so every fault arrives as a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*reset)(void);
  void (*non_maskable)(void);
  void (*hard_fault)(void);
} vectors = {board_stack_top, board_reset, fault, fault};

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-no-int-to-ptr, performance-enum-size) */
