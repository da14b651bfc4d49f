// A transformer small enough to follow by hand: width 2, one head, one layer, six words.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<2>;
using F = ff<8>;
using V = vocab<6>;
using T = seq<8>;
using X = Tensor<T, D>;

constexpr X attend(X x, Scope p) {
  const auto project = [&](X input, const char* name) {
    return contract(input, constant<D, D>(p / name, {1, 0, 0, 1}));
  };
  const auto q = split<heads<1>>(named("q", project(x, "w_q")));
  const auto k = split<heads<1>>(named("k", project(x, "w_k")));
  const auto v = split<heads<1>>(named("v", project(x, "w_v")));
  return named("o", project(tap("attention", merge<D>(attention(q, k, v, window<8>))), "w_o"));
}

// For the prompt "<bos> 我 爱" this takes away exactly what attention added, so the final hidden state is the
// embedding, unless attention is wrong. relu(r) - relu(-r) carries r through; half the units stay idle.
constexpr X mlp(X x, Scope p) {
  const auto up = constant<F, D>(p / "up", {1, 0, 0, 1, -1, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0});
  const auto down =
      constant<D, F>(p / "down", {-0.30222419, 0.09888791, 0.30222419, -0.09888791, 0, 0, 0, 0,  //
                                  -0.03265659, -0.43376868, 0.03265659, 0.43376868, 0, 0, 0, 0});
  const auto bias = constant<D>(p / "bias", {-0.39555163, 0.06531318});
  return named("lowered", contract(relu(named("raised", contract(x, up))), down)) + bias;
}

// The norms of this pre-norm layer are the identity, and there are no positions.
constexpr auto toy(Scope p) {
  const auto embedding = constant<V, D>(p / "embedding", {1, 0, 0, 1, 1, 1, -2, -2, 2, -1, 0, 0});
  const auto lm_head = constant<V, D>(p / "lm_head", {-1, -1, 2, 0, 0, 2, 1.5, 1.5, 0.5, 0.5, -0.5, -0.5});
  X x = named("x", gather(embedding, tokens<T>(p)));
  x = named("attended", x + attend(x, p));
  x = tap("hidden", x + mlp(x, p));
  const auto logits = named("by_word", contract(x, lm_head));
  output(p, "logits", logits);
  tap("probabilities", softmax(logits));
}

// The row of <bos> is twice that of <eos> and would always beat it.
constexpr auto graph = decoder_of<toy>(
    {.chunk = 4, .taps = true, .eos = {5}, .suppress = {0}, .words = "<bos> 我 爱 猫 狗 <eos>"});
