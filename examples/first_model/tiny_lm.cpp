// A small language model. Field names are the checkpoint's tensor names.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<64>;
using F = ff<172>;
using V = vocab<256>;
using X = Tensor<seq<128>, D>;

struct Layer {
  TENON_PARAMS(Layer, (Gain<D>, norm1), (Linear<D, inner<64>>, q), (Linear<D, kv_inner<32>>, k),
               (Linear<D, kv_inner<32>>, v), (Linear<inner<64>, D>, out), (Gain<D>, norm2),
               (Linear<D, F>, up), (Linear<F, D>, down));
};

constexpr X block(X x, Layer w) {
  const X y = rms_norm(x, w.norm1);
  const auto q = rope(split<heads<4>>(linear(y, w.q)), 10'000);
  const auto k = rope(split<kv_heads<2>>(linear(y, w.k)), 10'000);
  const auto v = split<kv_heads<2>>(linear(y, w.v));
  x = x + linear(merge<inner<64>>(attention(q, k, v, window<32>)), w.out);
  return x + linear(gelu(linear(rms_norm(x, w.norm2), w.up)), w.down);
}

constexpr auto tiny_lm(Scope p) {
  const X x = layers<2>(p / "layers", Embedding<V, D>(p / "embedding")(tokens<seq<128>>(p)), block);
  return linear(rms_norm(x, Gain<D>(p / "norm")), Linear<D, V>(p / "head"));
}

constexpr auto graph = decoder_of<tiny_lm>();
static_assert(param_count(graph) < 128 * 1024);
