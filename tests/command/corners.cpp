// Graphs that each take a rare path through the generator.
#include <limits>

#include "dsl/tenon.h"

using namespace tenon;

TENON_AXIS(行);
TENON_AXIS(列);
TENON_AXIS(part1);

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
  output(p, "neighbours_that_were_just_computed", unfold<taps<3>, 1, 1, 1>(erf(x)));
  output(p, "brackets", x - (1 - x) + x / (3 * (2 + x)) + x / (3 / (2 + x)));

  const auto view = slice<part<20>, 1>(split<heads<3>>(x));
  output(p, "view_less_its_own_first_element",
         broadcast<seq<9>, heads<3>, part<1>, part<20>>(view) - slice<part<1>, 0>(view));
  output(p, "axes_with_one_identifier", tanh(split<列<2>, head<12>>(split<行<3>>(x))));
  output(p, "axes_with_a_numbered_namesake",
         2 * split<part1<2>, head<6>>(split<part<2>, head<12>>(split<part<3>>(x))));
  output(p, "uint8_t", -x);

  const X side = linear(x, Linear<D, D>(p / "side"));
  const X watched = layers<2>(p / "watched", x, [&](X y, Scope) -> X {
    tap("side", y + side);
    return tanh(y);
  });
  output(p, "product_that_a_tap_needs_first", watched + linear(x, Linear<D, D>(p / "after")));
  output(
      p, "loop_that_gives_a_number",
      x * layers<2>(p / "numbers", sum<D>(first_token(x)), [](Tensor<> y, Scope) { return scalar(y, 2); }));

  auto root = iota<D>(p) + 1;
  for (int round = 0; round < 40; ++round) root = (root + (iota<D>(p) + 1) / root) / 2;
  output(p, "constant_with_many_paths", x * root);

  const Heads each = split<heads<3>>(x);
  output(p, "all_keys_masked_with_the_lowest_float",
         attention(each, each, each, causal, [](Scores<heads<3>> s) {
           return where(s.distance < 0, s.score, std::numeric_limits<float>::lowest());
         }));
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  const auto masks = constant<part<2>, heads<3>>(p / "masks", {kNever, 0, 1, 0, kNever, 2});
  output(p, "table_of_masks", softmax(gather(masks, tokens<seq<9>>(p))));

  const auto four_axes = split<taps<2>, head<3>>(split<part<4>>(split<heads<3>>(x)));
  output(p, "product_of_four_axes", linear(four_axes, Linear<head<3>, ff<5>>(p / "narrow")));

  const auto queries = parameter<tgt<5>, heads<3>, head<24>>(p / "queries");
  const auto keys = split<heads<3>>(x + parameter<seq<9>, D>(p / "positions"));
  output(p, "learned_queries_with_a_stride", unfold<taps<2>, 2, 0, 0>(attention(queries, keys, keys, full)));
}

constexpr auto graph = encoder_of<corners>();
