// Attention and MLP side by side, with a new activation and interleaved RoPE on a part of each head.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<30>;
using F = ff<71>;
using Q = inner<3 * 10>;
using V = vocab<37>;
using T = seq<64>;
using X = Tensor<T, D>;

struct Layer {
  TENON_PARAMS(Layer, (GainAndBias<D>, norm), (Linear<D, Q>, query), (Linear<D, Q>, key),
               (Linear<D, Q>, value), (Linear<Q, D>, out), (Linear<D, F, with_bias>, up),
               (Linear<F, D, with_bias>, down));
};

constexpr auto mish(auto x) { return x * tanh(log(1 + exp(x))); }

/// [T, H, 10] -> [T, H, 10]. Only the first six features of a head carry its position.
constexpr auto partial_rope(auto x) {
  return concat<head<10>>(interleaved_rope(slice<part<6>, 0>(x), 10'000), slice<part<4>, 6>(x));
}

constexpr X attend(X x, Layer w) {
  const auto q = partial_rope(split<heads<3>>(linear(x, w.query)));
  const auto k = partial_rope(split<heads<3>>(linear(x, w.key)));
  const auto v = split<heads<3>>(linear(x, w.value));
  return linear(merge<Q>(attention(q, k, v, causal)), w.out);
}

constexpr X layer(X x, Layer w) {
  const X normed = layer_norm(x, w.norm);
  return x + attend(normed, w) + linear(mish(linear(normed, w.up)), w.down);
}

constexpr auto parallel_block(Scope p) {
  const Embedding<V, D> embedding(p / "embedding");
  const X x = layers<2>(p / "layers", embedding(tokens<T>(p)), layer);
  return linear(layer_norm(x, GainAndBias<D>(p / "norm")), embedding);
}

constexpr auto graph = decoder_of<parallel_block>();
