// An encoder-decoder with every kind of state: a cache of each stack, a ring of rows and an encoded row.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<70>;
using Y = Tensor<tgt<4096>, D>;

constexpr auto translator(Scope p) {
  const Embedding<vocab<83>, D> embedding(p / "embedding");
  const auto memory = add_sinusoids(embedding(tokens<src<150>>(p, "input_ids")));
  const auto summary = mean<src<150>>(memory);
  const Y start = embedding(tokens<tgt<4096>>(p, "decoder_input_ids")) + summary;
  const Y end = layers<2>(p / "layers", start, [&](Y y, Scope w) -> Y {
    const auto q =
        split<heads<5>>(conv1d<1, 2, 0>(rms_norm(y, Gain<D>(w / "norm")), Conv<D, D, 3>(w / "conv")));
    const auto across = split<heads<5>>(linear(memory, Linear<D, D>(w / "memory")));
    const auto tilt = linear(summary, Linear<D, heads<5>>(w / "tilt"));
    const auto own =
        attention(q, q, q, window<140>, [&](Scores<heads<5>> s) { return alibi(s) * tanh(tilt); });
    return y + merge<D>(own + attention(q, across, across, full, alibi));
  });
  return linear(end, embedding);
}

constexpr auto graph = decoder_of<translator>();
