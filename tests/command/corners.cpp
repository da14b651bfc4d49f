// Graphs that each take a rare path through the generator.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<72>;
using X = Tensor<seq<9>, D>;

constexpr void corners(Scope p) {
  const X x = tap("x", input<seq<9>, D>(p, "samples"));
  output(p, "loop_that_ends_in_a_view",
         layers<2>(p / "views", x, [](X y, Scope) -> X { return merge<D>(transpose(split<heads<3>>(y))); }));
  using Heads = Tensor<seq<9>, heads<3>, head<24>>;
  output(p, "loop_that_reads_its_own_first_head",
         layers<2>(p / "heads", split<heads<3>>(x), [](Heads y, Scope) -> Heads {
           return y + merge<head<24>>(slice<part<1>, 0, heads<3>>(y));
         }));
  output(p, "loop_that_reads_its_neighbours", layers<2>(p / "neighbours", x, [](X y, Scope) -> X {
           return 2 * sum<taps<3>>(unfold<taps<3>, 1, 1, 1>(y));
         }));
  output(p, "brackets", x - (1 - x) + x / (3 * (2 + x)) + x / (3 / (2 + x)));

  const auto four_axes = split<taps<2>, head<3>>(split<part<4>>(split<heads<3>>(x)));
  output(p, "product_of_four_axes", linear(four_axes, Linear<head<3>, ff<5>>(p / "narrow")));

  const auto queries = parameter<tgt<5>, heads<3>, head<24>>(p / "queries");
  const auto keys = split<heads<3>>(x + parameter<seq<9>, D>(p / "positions"));
  output(p, "learned_queries_with_a_stride", unfold<taps<2>, 2, 0, 0>(attention(queries, keys, keys, full)));
}

constexpr auto graph = encoder_of<corners>();
