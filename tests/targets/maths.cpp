// Writes each function of the numbers in `arguments`, as the board's vectors compute it.
#include "examples/firmware/board/board.h"
#include "runtime/vector_math.h"

extern "C" const float arguments[];

namespace tenon::rt {
namespace {

constexpr int kCount = 1023;  // It has a tail.

template <class Function>
void write_all(const Function& function) {
  float results[kCount];
  for_lanes<kCount>([&](auto i) { store(results, i, function(load(arguments, i))); });
  board_write(results, sizeof(results));
}

}  // namespace
}  // namespace tenon::rt

int main() {
  using namespace tenon::rt;
  write_all([](Floats x) { return exp(x); });
  write_all([](Floats x) { return rough_decay(-abs(x)); });
  write_all([](Floats x) { return log(x); });
  write_all([](Floats x) { return tanh(x); });
  write_all([](Floats x) { return erf(x); });
  write_all([](Floats x) { return floor(x); });
  write_all([](Floats x) { return less(x, 1); });
  write_all([](Floats x) { return less_equal(x, 1); });
}
