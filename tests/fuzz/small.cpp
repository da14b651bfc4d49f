// The least model with every kind of state: a full cache, a windowed one, an encoded one, a ring of rows and
// an encoded row.
#include "dsl/tenon.h"

using namespace tenon;

using D = model<10>;
using Y = Tensor<tgt<4096>, D>;

constexpr auto small(Scope p) {
  const Embedding<vocab<67>, D> embedding(p / "embedding");  // Too wide for straight-line code.
  const auto memory = embedding(tokens<src<9>>(p, "input_ids"));
  const auto across = split<heads<2>>(memory);
  const Y y = embedding(tokens<tgt<4096>>(p, "decoder_input_ids")) + mean<src<9>>(memory);
  const auto q = split<heads<2>>(conv1d<1, 2, 0>(y, Conv<D, D, 3>(p / "conv")));
  const auto near = attention(q, q, q, window<6>);
  return linear(merge<D>(attention(near, near, near, causal) + attention(q, across, across, full)),
                embedding);
}

constexpr auto graph = decoder_of<small>();
