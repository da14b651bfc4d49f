// Three learned queries each name one event in a spectrogram of any length.
#include "dsl/tenon.h"

using namespace tenon;

TENON_TOKEN_AXIS(slots);
TENON_AXIS(bands);
TENON_AXIS(classes);

using B = bands<13>;
using D = model<21>;
using T = frames<30>;  // What a stride of 2 leaves of 60.

/// A depthwise-separable convolution. The norm's shift makes biases needless.
struct Stem {
  TENON_PARAMS(Stem, (DepthwiseConv<B, 5, without_bias>, depthwise), (Conv<B, D, 1, without_bias>, pointwise),
               (BatchNorm<D>, norm));
};

constexpr Tensor<T, D> stem(Tensor<seq<60>, B> spectrogram, Stem w) {
  const auto filtered = conv1d</*stride*/ 2, /*padding*/ 2>(spectrogram, w.depthwise);
  return relu(batch_norm(conv1d<1, 0>(filtered, w.pointwise), w.norm));
}

constexpr auto learned_queries(Scope p) {
  const auto features = stem(input<seq<60>, B>(p, "spectrogram"), params<Stem>(p / "stem"));
  const auto memory = features + parameter<T, D>(p / "positions");

  // No input has the axis `slots`, so there are always three.
  const auto queries = parameter<slots<3>, D>(p / "queries");
  const auto found =
      multihead_attention(queries, memory, MultiheadAttention<D, heads<3>>(p / "attention"), full);
  return log_softmax(linear(queries + found, Linear<D, classes<7>, with_bias>(p / "head")));
}

constexpr auto graph = encoder_of<learned_queries>();
