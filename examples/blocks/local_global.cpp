// Local and global layers in turn, with QK-norm and soft caps on scores and logits.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<22>;
using Q = inner<6 * 10>;
using KV = kv_inner<2 * 10>;
using V = vocab<67>;
using T = seq<128>;
using X = Tensor<T, D>;

struct Layer {
  TENON_PARAMS(Layer, (Gain<D>, norm), (Linear<D, Q>, query), (Linear<D, KV>, key), (Linear<D, KV>, value),
               (Gain<head<10>>, query_norm), (Gain<head<10>>, key_norm), (Linear<Q, D>, out));
};

/// Leaves small values alone and bends large ones towards ±limit.
constexpr auto soft_cap(auto x, double limit) { return limit * tanh(x / limit); }

template <auto kMask>
constexpr X layer(X x, Layer w) {
  const X normed = rms_norm(x, w.norm);
  const auto q = rope(rms_norm(split<heads<6>>(linear(normed, w.query)), w.query_norm), 10'000);
  const auto k = rope(rms_norm(split<kv_heads<2>>(linear(normed, w.key)), w.key_norm), 10'000);
  const auto v = split<kv_heads<2>>(linear(normed, w.value));
  const auto capped = [](auto s) { return soft_cap(s.score, 2); };
  return x + linear(merge<Q>(attention(q, k, v, kMask, capped)), w.out);
}

constexpr auto local_global(Scope p) {
  const Embedding<V, D> embedding(p / "embedding");
  const X x = layers<4>(p / "layers", embedding(tokens<T>(p)), layer<window<5>>, layer<causal>);
  return soft_cap(linear(rms_norm(x, Gain<D>(p / "norm")), embedding), 15);
}

// A local layer's ring holds its window and one chunk, however long the context.
constexpr auto graph = decoder_of<local_global>({.chunk = 12});
