// The model of train.py: from an accelerometer's counts to a score for each fault.
#include "dsl/tenon.h"

using namespace tenon;

TENON_TOKEN_AXIS(samples);
TENON_AXIS(channels);
TENON_AXIS(faults);

using C = channels<1>;
using D = model<32>;
using F = ff<64>;
using T = frames<29>;  // What 64 taps and a stride of 16 leave of 512 samples.
using X = Tensor<T, D>;

/// PyTorch's TransformerEncoderLayer. The fields have the names of its parameters.
struct Layer {
  TENON_PARAMS(Layer, (MultiheadAttention<D, heads<2>>, self_attn), (GainAndBias<D>, norm1),
               (Linear<D, F, with_bias>, linear1), (Linear<F, D, with_bias>, linear2),
               (GainAndBias<D>, norm2));
};

constexpr X layer(X x, Layer w) {
  x = layer_norm(x + multihead_attention(x, x, w.self_attn, full), w.norm1);
  return layer_norm(x + linear(relu(linear(x, w.linear1)), w.linear2), w.norm2);
}

constexpr void vibration(Scope p) {
  const auto g = input<samples<512>, C>(p, "counts") / 32;
  X x = relu(conv1d</*stride*/ 16, /*padding*/ 0>(g, Conv<C, D, 64>(p / "stem")));
  x = layers<2>(p / "encoder.layers", add_positions(x, Embedding<positions<29>, D>(p / "positions")), layer);
  output(p, "scores", linear(mean<T>(x), Linear<D, faults<5>, with_bias>(p / "head")));
}

constexpr auto graph = encoder_of<vibration>();
