// Prints the instructions of int8 matrix-vector products, from bytes of input to scaled outputs: for each
// shape Tenon's, and CMSIS-NN's if that is linked.
#include <cstdint>

#include "examples/firmware/board/board.h"
#include "runtime/matmul.h"

extern "C" [[gnu::weak]] int arm_nn_vec_mat_mult_t_s8(
    const std::int8_t* input, const std::int8_t* weights, const std::int32_t* weight_sums,
    const std::int32_t* bias, std::int8_t* out, std::int32_t input_offset, std::int32_t out_offset,
    std::int32_t multiplier, std::int32_t shift, std::int32_t inputs, std::int32_t outputs,
    std::int32_t lowest, std::int32_t highest, std::int32_t out_stride, std::int32_t weight_offset);

namespace tenon::rt {
namespace {

// No instruction depends on a value, so zeros will do.
alignas(kLineBytes) std::uint8_t matrix[300'000];
alignas(kLineBytes) std::uint8_t input[2048];
alignas(kLineBytes) std::uint8_t scratch[kStripOutputs * sizeof(float)];
std::int32_t weight_sums[512];
float out[512];

void print(std::uint64_t number) {
  board_print_number(number);
  board_print(" ");
}

template <class Body>
void count(const Body& body) {
  constexpr int kRepeats = 40;  // The counter moves in steps of up to 40.
  const std::uint64_t before = board_instructions();
  for (int repeat = 0; repeat < kRepeats; ++repeat) body();
  print((board_instructions() - before) / kRepeats);
}

template <int kInputs, int kOutputs>
void compare() {
  print(kInputs);
  print(kOutputs);
  using Packed = Weights<Format::kInt8, kInputs, kOutputs / kPanelOutputs>;
  Pass pass{};
  pass.thread_scratch = scratch;
  count([&] {
    matmul<1>(pass, {0, 1}, PackedRows<Packed::kLayout.row_bytes()>{input}, Packed{matrix}, {},
              outputs<kOutputs>([](int /*row*/, auto i, Floats sum) { store(out, i, sum); }));
    asm volatile("" : : "r"(out) : "memory");
  });
  if (arm_nn_vec_mat_mult_t_s8 != nullptr) {
    count([] {
      arm_nn_vec_mat_mult_t_s8(reinterpret_cast<std::int8_t*>(input), reinterpret_cast<std::int8_t*>(matrix),
                               weight_sums, nullptr, reinterpret_cast<std::int8_t*>(out), 0, 0, 1 << 30, -8,
                               kInputs, kOutputs, -128, 127, 1, 0);
    });
  }
  board_print("\n");
}

}  // namespace
}  // namespace tenon::rt

int main() {
  tenon::rt::compare<64, 64>();
  tenon::rt::compare<64, 512>();
  tenon::rt::compare<256, 256>();
  tenon::rt::compare<1024, 256>();
}
