// Writes what this target's kernels give at their edges: each function of the numbers in `arguments`, then
// the sums of an int8 product whose bytes are all as large as they can be.
#include "runtime/kernels.h"

#if TENON_CORTEX_M
#include "examples/firmware/board/board.h"
#else
#include <cstdio>
#endif

extern "C" const float arguments[];

namespace tenon::rt {
namespace {

template <std::size_t kCount>
void print(const float (&results)[kCount]) {
#if TENON_CORTEX_M
  board_write(results, sizeof(results));
#else
  static_cast<void>(std::fwrite(results, sizeof(results), 1, stdout));
#endif
}

template <class Function>
void print_all(const Function& function) {
  constexpr int kCount = 1023;  // It has a tail.
  float results[kCount];
  for_lanes<kCount>([&](auto i) { store(results, i, function(load(arguments, i))); });
  print(results);
}

/// A row of `input` times outputs whose weights are 127 and -127 in turn.
void print_product(int input) {
  using Extremes = Weights<Format::kInt8, 256, 1>;
  constexpr Matrix kLayout = Extremes::kLayout;
  alignas(kLineBytes) std::uint8_t matrix[kLayout.bytes()] = {};
  std::uint8_t* panel = matrix + kLayout.panel_offset(0);
  for (std::size_t output = 0; output < kPanelOutputs; ++output) write(panel + (output * kWordBytes), 1.0F);
  for (std::size_t byte = kLayout.bytes_before(0); byte < kLayout.panel_bytes(); ++byte) {
    panel[byte] = kByteZero + (byte / kWordBytes % 2 == 0 ? 127 : -127);
  }
  alignas(kLineBytes) std::uint8_t row[kLayout.row_bytes()] = {};
  __builtin_memset(row, input, kLayout.inputs);
  write(row + kLayout.inputs, GroupScale{1, -kByteZero * input * kLayout.inputs});

  alignas(kLineBytes) std::uint8_t scratch[kLayout.thread_bytes(1)];
  float sums[kPanelOutputs];
  matmul<1>({.weights = matrix, .thread_scratch = scratch, .threads = {nullptr, nullptr, 1}}, {0, 1},
            PackedRows<kLayout.row_bytes()>{row}, Extremes{matrix}, {},
            outputs<kPanelOutputs>([&](int, auto i, Floats sum) { store(sums, i, sum); }));
  print(sums);
}

}  // namespace
}  // namespace tenon::rt

int main() {
  using namespace tenon::rt;
  print_all([](Floats x) { return exp(x); });
  print_all([](Floats x) { return rough_decay(-abs(x)); });
  print_all([](Floats x) { return log(x); });
  print_all([](Floats x) { return tanh(x); });
  print_all([](Floats x) { return erf(x); });
  print_all([](Floats x) { return floor(x); });
  print_all([](Floats x) { return less(x, 1); });
  print_all([](Floats x) { return less_equal(x, 1); });
  print_all([](Floats x) { return where(x, 2, 3); });
  print_all([](Floats x) { return sin(x * 8192); });
  print_all([](Floats x) { return cos(x * 8192); });
  print_product(127);
  print_product(-127);
}
