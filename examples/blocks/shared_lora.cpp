// Three layers share one set of weights, and each adapts it with a LoRA of its own.
#include "dsl/tenon.h"

using namespace tenon;

TENON_AXIS(rank);

using D = model<26>;
using F = ff<75>;
using R = rank<3>;
using V = vocab<37>;
using T = seq<64>;
using X = Tensor<T, D>;

struct Shared {
  TENON_PARAMS(Shared, (Gain<D>, attention_norm), (MultiheadAttention<D, heads<2>>, attention),
               (Gain<D>, mlp_norm), (Linear<D, F>, up), (Linear<F, D>, down));
};

struct Adapter {
  TENON_PARAMS(Adapter, (Linear<D, R>, lora_a), (Linear<R, F>, lora_b));
};

constexpr auto adapted(X x, Linear<D, F> base, Adapter w) {
  constexpr double kAlpha = 6;
  return linear(x, base) + kAlpha / R::extent * linear(linear(x, w.lora_a), w.lora_b);
}

constexpr auto shared_lora(Scope p) {
  // What a layer captures is shared; what it takes as an argument is its own.
  const auto w = params<Shared>(p / "shared");
  const auto layer = [&](X x, Adapter adapter) -> X {
    const X normed = rms_norm(x, w.attention_norm);
    x = x + multihead_attention(normed, normed, w.attention, causal);
    return x + linear(gelu(adapted(rms_norm(x, w.mlp_norm), w.up, adapter)), w.down);
  };
  const Embedding<V, D> embedding(p / "embedding");
  return linear(layers<3>(p / "adapters", embedding(tokens<T>(p)), layer), embedding);
}

constexpr auto graph = decoder_of<shared_lora>();
