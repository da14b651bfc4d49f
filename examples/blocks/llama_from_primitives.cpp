// A Llama with a tied head that takes nothing from dsl/layers. It reads transformers' checkpoints.
// The extents are those of SmolLM2-135M; change them with `-D WIDTH=64` and the like.
#include "dsl/attention.h"
#include "dsl/elementwise.h"
#include "dsl/reduce.h"
#include "dsl/repeat.h"
#include "dsl/reshape.h"
#include "dsl/trace.h"

#ifndef WIDTH
#define WIDTH 576
#endif
#ifndef LAYERS
#define LAYERS 30
#endif
#ifndef HEADS
#define HEADS 9
#endif
#ifndef KV_HEADS
#define KV_HEADS 3
#endif
#ifndef MLP_WIDTH
#define MLP_WIDTH 1536
#endif
#ifndef VOCABULARY
#define VOCABULARY 49152
#endif
#ifndef CONTEXT
#define CONTEXT 8192
#endif
#ifndef ROPE_BASE
#define ROPE_BASE 100000
#endif
#ifndef EPSILON
#define EPSILON 1e-5
#endif

using namespace tenon;

using D = model<WIDTH>;
using F = ff<MLP_WIDTH>;
using E = head<WIDTH / HEADS>;
using Half = rotary<E::extent / 2>;
using Q = inner<HEADS * E::extent>;
using KV = kv_inner<KV_HEADS * E::extent>;
using T = seq<CONTEXT>;
using X = Tensor<T, D>;

/// [T, In] -> [T, Out].
template <class Out, class In>
constexpr Tensor<T, Out> project(Tensor<T, In> x, Scope p) {
  return contract(x, parameter<Out, In>(p / "weight"));
}

constexpr X normalise(X x, Scope p) {
  return x * (1 / sqrt(mean<D>(x * x) + EPSILON)) * parameter<D>(p / "weight");
}

/// Turns features i and i + E / 2 of each head by the token's position times the i-th frequency.
template <class Heads>
constexpr Tensor<T, Heads, E> rotate(Tensor<T, Heads, E> x) {
  // Rounded where PyTorch rounds, since an angle multiplies that error by its position.
  const auto exponent = to_single(iota<Half>(x) / Half::extent);
  const auto angles = angle<T>(to_single(1 / to_single(exp(exponent * log(scalar(x, ROPE_BASE))))));
  const auto cosine = named("cosine", cos(angles));
  const auto sine = named("sine", sin(angles));
  const auto first = slice<Half, 0>(x);
  const auto second = slice<Half, Half::extent>(x);
  return named("rotated", concat<E>(first * cosine - second * sine, second * cosine + first * sine));
}

constexpr X attend(X x, Scope p) {
  const auto q = rotate(split<heads<HEADS>>(project<Q>(x, p / "q_proj")));
  const auto k = rotate(split<kv_heads<KV_HEADS>>(project<KV>(x, p / "k_proj")));
  const auto v = split<kv_heads<KV_HEADS>>(project<KV>(x, p / "v_proj"));
  return project<D>(merge<Q>(attention(q, k, v, causal)), p / "o_proj");
}

constexpr X mlp(X x, Scope p) {
  const auto gate = project<F>(x, p / "gate_proj");
  return project<D>(gate / (1 + exp(-gate)) * project<F>(x, p / "up_proj"), p / "down_proj");
}

constexpr X layer(X x, Scope p) {
  x = x + attend(normalise(x, p / "input_layernorm"), p / "self_attn");
  return x + mlp(normalise(x, p / "post_attention_layernorm"), p / "mlp");
}

constexpr auto llama(Scope p) {
  const auto embedding = parameter<vocab<VOCABULARY>, D>(p / "model.embed_tokens.weight");
  const X x = layers<LAYERS>(p / "model.layers", gather(embedding, tokens<T>(p)), layer);
  return contract(normalise(x, p / "model.norm"), embedding);
}

constexpr auto graph = decoder_of<llama>();
