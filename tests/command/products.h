// One product in each format, so that each one's error can be held to what its bits allow.
#pragma once

#include "dsl/tenon.h"

constexpr void products(tenon::Scope p) {
  using namespace tenon;
  using T = seq<150>;
  using In = model<4501>;  // More than a block of lines, and no multiple of a word, a run or a group.
  using Out = ff<83>;
  const auto x = input<T, In>(p, "x");
  output(p, "exact", linear(x, Linear<In, Out, Precision::exact>(p / "exact")));
  output(p, "bf16", linear(x, Linear<In, Out, Precision::bf16>(p / "bf16")));
  output(p, "int8", linear(x, Linear<In, Out, Precision::int8>(p / "int8")));
  output(p, "int4", linear(x, Linear<In, Out, Precision::int4>(p / "int4")));
  output(p, "int4_table", Embedding<vocab<37>, model<301>, Precision::int4>(p / "table")(tokens<T>(p)));

  const auto q = split<heads<2>>(slice<inner<70>, 0>(x));
  const auto k = split<kv_heads<1>>(slice<kv_inner<35>, 70>(x));
  const auto v = split<kv_heads<1>>(slice<kv_inner<67>, 105>(x));
  output(p, "narrow_attention", attention(q, k, v, causal, plain_scores, {1.0}));
}

inline constexpr auto graph = tenon::encoder_of<products>({.precision = tenon::Precision::int8});
