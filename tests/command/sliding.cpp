// One layer, so that each output depends only on the tokens that its query sees.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<66>;

constexpr auto sliding(Scope p) {
  const auto x = input<seq<300>, D>(p, "samples");
  const auto project = [&](const char* name) {
    return split<heads<3>>(linear(x, Linear<D, inner<66>>(p / name)));
  };
  const auto q = rope(project("q"), 100);
  const auto k = rope(project("k"), 100);
  return merge<D>(
      attention(q, k, project("v"), causal, [](Scores<heads<3>> s) { return s.score + sin(s.distance); }));
}

constexpr auto graph = decoder_of<sliding>();
