// A width that is no multiple of a quantised group, nor of the largest Hadamard transform.
#include "dsl/tenon.h"

#ifndef FORMAT
#define FORMAT int8
#endif

using namespace tenon;

constexpr auto product(Scope p) {
  return linear(input<seq<24>, model<96>>(p, "x"),
                Linear<model<96>, ff<96>, Precision::FORMAT>(p / "weights"));
}

constexpr auto graph = encoder_of<product>();
