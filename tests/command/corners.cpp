// Graphs that each take a rare path through the generator.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<72>;
using X = Tensor<seq<9>, D>;

constexpr void corners(Scope p) {
  const X x = tap("x", input<seq<9>, D>(p, "samples"));
  output(p, "loop_that_ends_in_a_view",
         layers<2>(p / "views", x, [](X y, Scope) -> X { return merge<D>(transpose(split<heads<3>>(y))); }));
}

constexpr auto graph = encoder_of<corners>();
