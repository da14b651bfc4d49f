// Forecasts each channel of a time series by itself, from patches, with one set of weights for all.
#include "dsl/tenon.h"

using namespace tenon;

TENON_TOKEN_AXIS(samples);
TENON_AXIS(channels);
TENON_AXIS(horizon);

using L = samples<56>;
using C = channels<3>;
using D = model<40>;
using F = ff<72>;
using T = frames<6>;
using X = Tensor<T, C, D>;  // A layer acts on the last axis, and so on each channel.

struct Layer {
  TENON_PARAMS(Layer, (GainAndBias<D>, norm), (Linear<D, tenon::qkv<120>, with_bias>, qkv),
               (Linear<D, D, with_bias>, out), (Linear<D, F, with_bias>, up),
               (Linear<F, D, with_bias>, down));
};

// Heads never meet either, so the channels become further heads.
constexpr auto as_heads(X x) { return split<heads<3 * 2>>(merge<inner<3 * 40>>(x)); }

constexpr X block(X x, Layer w) {
  const auto all = linear(x, w.qkv);
  const auto context =
      attention(as_heads(slice<D, 0>(all)), as_heads(slice<D, 40>(all)), as_heads(slice<D, 80>(all)), full);
  x = layer_norm(x + linear(split<C, D>(merge<inner<3 * 40>>(context)), w.out), w.norm);
  return x + linear(gelu(linear(x, w.up)), w.down);
}

constexpr auto forecaster(Scope p) {
  const auto history = input<L, C>(p, "history");
  const auto level = mean<L>(history);
  const auto spread = sqrt(mean<L>((history - level) * (history - level)) + 1e-5);
  const auto patches = transpose(unfold<taps<16>, /*stride*/ 8>((history - level) / spread));
  X x = linear(patches, Linear<taps<16>, D, with_bias>(p / "embed")) + parameter<T, D>(p / "positions");
  x = layers<2>(p / "layers", x, block);

  const auto forecast = linear(mean<T>(x), Linear<D, horizon<13>, with_bias>(p / "head"));
  return (transpose(forecast) * spread) + level;
}

constexpr auto graph = encoder_of<forecaster>();
