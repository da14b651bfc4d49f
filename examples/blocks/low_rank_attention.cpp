// Keys and values that come from one narrow latent, with RoPE on a part of each head.
#include "dsl/tenon.h"

using namespace tenon;

TENON_AXIS(latent);

using D = model<25>;
using L = latent<9>;
using H = heads<5>;
using Q = inner<5 * 14>;
using Values = inner<5 * 11>;  // Values need not be as wide as keys.
using V = vocab<37>;
using T = seq<64>;
using X = Tensor<T, D>;

struct Layer {
  TENON_PARAMS(Layer, (Gain<D>, norm), (Linear<D, Q>, query), (Linear<D, L>, compress),
               (Gain<L>, latent_norm), (Linear<L, Q>, key), (Linear<L, Values>, value),
               (Linear<Values, D>, out));
};

/// [T, H, 14] -> [T, H, 14]. Only the last eight features of a head carry its position.
constexpr auto partial_rope(auto x) {
  return concat<head<14>>(slice<part<6>, 0>(x), rope(slice<part<8>, 6>(x), 10'000));
}

constexpr X layer(X x, Layer w) {
  const X normed = rms_norm(x, w.norm);
  const auto compressed = rms_norm(linear(normed, w.compress), w.latent_norm);
  const auto q = partial_rope(split<H>(linear(normed, w.query)));
  const auto k = partial_rope(split<H>(linear(compressed, w.key)));
  const auto v = split<H>(linear(compressed, w.value));
  return x + linear(merge<Values>(attention(q, k, v, causal)), w.out);
}

constexpr auto low_rank_attention(Scope p) {
  const Embedding<V, D> embedding(p / "embedding");
  return linear(layers<2>(p / "layers", embedding(tokens<T>(p)), layer), embedding);
}

constexpr auto graph = decoder_of<low_rank_attention>();
