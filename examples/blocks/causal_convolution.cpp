// Dense and depthwise convolutions over past tokens. The generator derives the history that decoding keeps.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<19>;
using F = ff<69>;
using V = vocab<37>;
using T = seq<8>;  // Nothing looks back without limit, so this bounds a pass and the stream is endless.
using X = Tensor<T, D>;

struct Layer {
  TENON_PARAMS(Layer, (Gain<D>, norm), (Conv<D, F, 3>, dense), (DepthwiseConv<F, 4>, depthwise),
               (Linear<F, D>, out));
};

constexpr X layer(X x, Layer w) {
  const auto wide = silu(conv1d</*stride*/ 1, /*before*/ 2, /*after*/ 0>(rms_norm(x, w.norm), w.dense));
  return x + linear(conv1d<1, 3, 0>(wide, w.depthwise), w.out);
}

constexpr auto causal_convolution(Scope p) {
  const Embedding<V, D> embedding(p / "embedding");
  return linear(layers<2>(p / "layers", embedding(tokens<T>(p)), layer), embedding);
}

constexpr auto graph = decoder_of<causal_convolution>();
