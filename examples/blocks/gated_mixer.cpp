// Classifies a window of motion without attention: pooling, a dilated convolution and gMLP blocks.
#include "dsl/tenon.h"

using namespace tenon;

TENON_AXIS(channels);
TENON_AXIS(classes);

using C = channels<6>;
using D = model<21>;
using G = inner<19>;
using T = frames<18>;  // What two strides of 2 leave of 70.
using X = Tensor<T, D>;

struct Block {
  TENON_PARAMS(Block, (GainAndBias<D>, norm), (Linear<D, ff<38>, with_bias>, up),
               (Linear<positions<18>, positions<18>, with_bias>, spatial), (Linear<G, D, with_bias>, down));
};

constexpr X block(X x, Block w) {
  const auto both = gelu(linear(layer_norm(x, w.norm), w.up));
  return x + linear(slice<G, 0>(both) * mix_tokens(slice<G, G::extent>(both), w.spatial), w.down);
}

constexpr auto gated_mixer(Scope p) {
  const auto stem =
      conv1d</*stride*/ 2, /*padding*/ 2>(input<seq<70>, C>(p, "motion"), Conv<C, D, 5>(p / "stem"));
  X x = max_pool1d</*taps*/ 3, /*stride*/ 2, /*padding*/ 1>(stem);
  x = x + conv1d<1, 4, 4, /*dilation*/ 4>(x, Conv<D, D, 3>(p / "dilated"));
  x = layers<2>(p / "blocks", x, block);

  // PyTorch flattens [channels, frames].
  const auto flat = merge<inner<21 * 6>>(transpose(stack_tokens(avg_pool1d<3>(x))));
  return linear(flat, Linear<inner<21 * 6>, classes<7>, with_bias>(p / "head"));
}

constexpr auto graph = encoder_of<gated_mixer>();
