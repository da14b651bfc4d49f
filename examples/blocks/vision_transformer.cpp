// Classifies a 20 x 20 colour image from its 25 patches and a class token.
#include "dsl/tenon.h"

using namespace tenon;

TENON_TOKEN_AXIS(patches);
TENON_AXIS(colours);
TENON_AXIS(down);
TENON_AXIS(across);
TENON_AXIS(classes);

using D = model<27>;
using F = ff<73>;
using X = Tensor<prefixed<26>, D>;

/// A Conv2d whose stride is its size, which makes it a linear map of each patch.
struct PatchEmbedding {
  TENON_PARAMS(PatchEmbedding, (Tensor<D, colours<3>, down<4>, across<4>>, weight), (Tensor<D>, bias));
};

/// PyTorch's TransformerEncoderLayer with `norm_first`.
struct Layer {
  TENON_PARAMS(Layer, (GainAndBias<D>, norm1), (MultiheadAttention<D, heads<3>>, self_attn),
               (GainAndBias<D>, norm2), (Linear<D, F, with_bias>, linear1),
               (Linear<F, D, with_bias>, linear2));
};

/// [.., colours, down, across] -> [.., 48].
constexpr auto flatten(auto x) { return merge<part<48>>(merge<part<16>>(x)); }

constexpr X layer(X x, Layer w) {
  const X normed = layer_norm(x, w.norm1);
  x = x + multihead_attention(normed, normed, w.self_attn, full);
  return x + linear(gelu(linear(layer_norm(x, w.norm2), w.linear1)), w.linear2);
}

constexpr auto vision_transformer(Scope p) {
  const auto pixels = input<patches<25>, colours<3>, down<4>, across<4>>(p, "patches");
  const auto stem = params<PatchEmbedding>(p / "stem");
  X x = prepend(parameter<D>(p / "class_token"), contract(flatten(pixels), flatten(stem.weight)) + stem.bias);
  x = layers<2>(p / "layers", add_positions(x, Embedding<positions<26>, D>(p / "positions")), layer);
  const auto summary = layer_norm(first_token(x), GainAndBias<D>(p / "norm"));
  return linear(summary, Linear<D, classes<10>, with_bias>(p / "head"));
}

constexpr auto graph = encoder_of<vision_transformer>();
