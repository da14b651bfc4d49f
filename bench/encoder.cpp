// Shows what an encoder's chunk costs and saves: `tenon bench` with -D CHUNK=N. 0 takes the input whole.
#include "dsl/tenon.h"

#ifndef CHUNK
#define CHUNK 0
#endif

using namespace tenon;

using D = model<512>;
using F = ff<2048>;
using T = seq<1500>;
using X = Tensor<T, D>;

struct Layer {
  TENON_PARAMS(Layer, (GainAndBias<D>, norm1), (MultiheadAttention<D, heads<8>>, attention),
               (GainAndBias<D>, norm2), (Linear<D, F>, up), (Linear<F, D>, down));
};

constexpr X block(X x, Layer w) {
  const X y = layer_norm(x, w.norm1);
  x = x + multihead_attention(y, y, w.attention, full);
  return x + linear(gelu(linear(layer_norm(x, w.norm2), w.up)), w.down);
}

constexpr auto encoder(Scope p) { return layers<6>(p / "layers", input<T, D>(p, "x"), block); }

constexpr auto graph = encoder_of<encoder>({.precision = Precision::int8, .chunk = CHUNK});
