// A decoder with awkward extents, three key/value heads, and a local and a wider layer in turn.
#pragma once

#include "dsl/tenon.h"

namespace tenon::test {

template <int kWideWindow>
struct Banded {
  using D = model<70>;
  using X = Tensor<seq<4096>, D>;

  struct Layer {
    TENON_PARAMS(Layer, (Gain<D>, norm), (Linear<D, inner<60>>, q), (Linear<D, kv_inner<30>>, k),
                 (Linear<D, kv_inner<21>>, v), (Linear<inner<42>, D>, out), (Linear<D, ff<101>>, gate),
                 (Linear<D, ff<101>>, up), (Linear<ff<101>, D, with_bias>, down));
  };

  template <int kWindow>
  static constexpr X block(X x, Layer w) {
    const X y = rms_norm(x, w.norm);
    const auto q = rope(split<heads<6>>(linear(y, w.q)), 100);
    const auto k = rope(split<kv_heads<3>>(linear(y, w.k)), 100);
    x = x +
        linear(merge<inner<42>>(attention(q, k, split<kv_heads<3>>(linear(y, w.v)), window<kWindow>)), w.out);
    return x + linear(silu(linear(x, w.gate)) * linear(x, w.up), w.down);
  }

  static constexpr auto declare(Scope p) {
    const Embedding<vocab<83>, D> embedding(p / "embedding");
    return linear(layers<4>(p / "layers", embedding(tokens<seq<4096>>(p)), block<8>, block<kWideWindow>),
                  embedding);
  }

  static constexpr auto graph() { return decoder_of<declare>(); }
};

}  // namespace tenon::test
