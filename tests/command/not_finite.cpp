// Each way of choosing between numbers, on vectors, on single floats and over tokens.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<67>;

constexpr void choices(Scope p) {
  const auto x = input<seq<3>, D>(p, "x");
  const auto is_number = [&](const char* name, auto value) { output(p, name, value <= value); };
  is_number("relu", relu(x));
  is_number("min", min(1, x));
  is_number("min_of_nan", min(x, 1));
  is_number("max_of_sum", max(0, sum<D>(x)));
  is_number("largest", maximum<D>(x));
  is_number("pooled", maximum<seq<3>>(x));
}

constexpr auto graph = encoder_of<choices>();
