// From a recording of six sensor channels to an activity and its intensity.
#include "dsl/tenon.h"

using namespace tenon;

TENON_TOKEN_AXIS(samples);
TENON_AXIS(channels);
TENON_AXIS(classes);
TENON_AXIS(measures);

using C = channels<6>;
using D = model<28>;
using F = ff<67>;
using T = frames<50>;  // What a stride of 4 leaves of 200 samples.
using X = Tensor<T, D>;

/// PyTorch's TransformerEncoderLayer.
struct Layer {
  TENON_PARAMS(Layer, (MultiheadAttention<D, heads<4>>, self_attn), (GainAndBias<D>, norm1),
               (Linear<D, F, with_bias>, linear1), (Linear<F, D, with_bias>, linear2),
               (GainAndBias<D>, norm2));
};

constexpr X layer(X x, Layer w) {
  x = layer_norm(x + multihead_attention(x, x, w.self_attn, full), w.norm1);
  return layer_norm(x + linear(relu(linear(x, w.linear1)), w.linear2), w.norm2);
}

constexpr void sensor_classifier(Scope p) {
  const auto signal = input<samples<200>, C>(p, "signal");
  X x = gelu(conv1d</*stride*/ 4, /*padding*/ 3>(signal, Conv<C, D, 7>(p / "stem")));
  x = layers<2>(p / "layers", add_sinusoids(x), layer);
  output(p, "activity", softmax(linear(mean<T>(x), Linear<D, classes<5>, with_bias>(p / "activity"))));
  output(p, "intensity", linear(maximum<T>(x), Linear<D, measures<1>, with_bias>(p / "intensity")));
}

constexpr auto graph = encoder_of<sensor_classifier>();
