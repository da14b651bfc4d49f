// Every primitive and scalar function, with awkward extents and several formats, across an encoder and a
// decoder.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<67>;
using Y = Tensor<tgt<40>, D>;

constexpr auto scalar_functions(auto x) {
  const auto wave = sin(x) * cos(3 * x) + tanh(x) - erf(x);
  return where(x <= 0, min(abs(x), 1), log(1 + x * x) + sqrt(abs(x))) + wave * (x < 9) + floor(x / 100 + 0.5);
}

constexpr auto encode(Scope p) {
  const auto samples = input<src<33>, part<3>>(p, "samples");
  const auto frames = conv1d<2, 1>(samples, Conv<part<3>, D, 3>(p / "stem"));
  return tap("memory", prepend(parameter<D>(p / "first"), scalar_functions(frames)));
}

constexpr auto every_op(Scope p) {
  const auto memory = encode(p);
  using Frames = prefixed<18>;
  const auto summary = mean<Frames>(memory) + maximum<Frames>(memory) - sum<Frames>(memory) / 9 +
                       first_token(memory) * last_token(memory);
  const Embedding<vocab<301>, D> embedding(p / "embedding");
  const Y start = add_positions(embedding(tokens<tgt<40>>(p)), Embedding<positions<41>, D>(p / "positions")) +
                  linear(summary, Linear<D, D>(p / "condition"));

  const Y end = layers<2>(p / "layers", start, [&](Y y, Scope w) -> Y {
    const auto fused =
        linear(layer_norm(y, GainAndBias<D>(w / "norm")), Linear<D, qkv<154>, transposed>(w / "qkv"));
    const auto q = split<heads<7>>(slice<inner<126>, 0>(fused));
    const auto k = split<kv_heads<1>>(slice<kv_inner<18>, 126>(fused));
    const auto v = split<kv_heads<1>>(slice<kv_inner<10>, 144>(fused));
    const auto table = parameter<part<6>, heads<7>>(w / "bias");
    const auto own = attention(interleaved_rope(q, 50), interleaved_rope(k, 50), v, window<5>,
                               [&](Scores<heads<7>> s) { return alibi(s) + gather(table, s.query - s.key); });
    const auto across = split<kv_heads<1>>(linear(memory, Linear<D, kv_inner<18>>(w / "memory")));
    const auto both = transpose(concat<head<28>>(own, attention(q, across, across, full)));
    const auto recent = sum<taps<3>>(unfold<taps<3>, 1, 2, 0>(y) * parameter<taps<3>, D>(w / "recent"));
    const auto mixed = contract(softmax(both), parameter<part<2>, heads<7>>(w / "mix"));
    return tap("hidden", recent + linear(merge<inner<56>>(mixed), Linear<inner<56>, D>(w / "out")));
  });
  return linear(end, embedding);
}

constexpr auto graph = decoder_of<every_op>();
