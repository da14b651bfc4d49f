// A tiny decoder with work that needs no input, and a tap of a name that attention might use too.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<4>;

constexpr auto prepared(Scope p) {
  const Embedding<vocab<5>, D> embedding(p / "embedding");
  const auto prompt = layers<2>(p / "layers", tap("seed", parameter<D>(p / "seed")),
                                [](Tensor<D> x, Linear<D, D> w) { return tanh(linear(x, w)); });
  const auto x = split<heads<2>>(embedding(tokens<seq<6>>(p)) + prompt);
  return linear(tap("weights", merge<D>(attention(x, x, x, causal))), embedding);
}

constexpr auto graph = decoder_of<prepared>();
