// Two biases on attention scores: a learned table of distance buckets, as in T5, and a formula.
#include "dsl/tenon.h"

using namespace tenon;

TENON_AXIS(buckets);

using D = model<21>;
using H = heads<3>;
using Q = inner<3 * 23>;
using V = vocab<37>;
using T = seq<16>;  // Every mask is a window, so this bounds a pass and the stream is endless.
using X = Tensor<T, D>;

struct Attention {
  TENON_PARAMS(Attention, (Gain<D>, norm), (Linear<D, Q>, query), (Linear<D, Q>, key), (Linear<D, Q>, value),
               (Linear<Q, D>, out));
};

constexpr X attend(X x, Attention w, auto biased) {
  const X normed = rms_norm(x, w.norm);
  const auto project = [&](Linear<D, Q> matrix) { return split<H>(linear(normed, matrix)); };
  const auto context = attention(project(w.query), project(w.key), project(w.value), window<27>, biased);
  return x + linear(merge<Q>(context), w.out);
}

/// Ages below 4 have a bucket each, and four more buckets widen geometrically up to 20.
/// `gather` rounds down and gives older keys the last bucket.
constexpr auto bucket_of(auto age) {
  return where(age < 4, age, 4 + 4 * log(max(age, 4) / 4) / log(scalar(age, 20.0 / 4)));
}

constexpr auto attention_bias(Scope p) {
  const auto table = parameter<buckets<8>, H>(p / "by_bucket.weight");
  const auto by_bucket = [&](Scores<H> s) { return s.score + gather(table, bucket_of(-s.distance)); };

  const auto decay = parameter<H>(p / "decay");
  const auto by_formula = [&](Scores<H> s) {
    return s.score - broadcast<pairs<1>, H>(log(1 - s.distance)) * decay;
  };

  const Embedding<V, D> embedding(p / "embedding");
  X x = embedding(tokens<T>(p));
  x = attend(x, params<Attention>(p / "first"), by_bucket);
  x = attend(x, params<Attention>(p / "second"), by_formula);
  return linear(x, embedding);
}

constexpr auto graph = decoder_of<attention_bias>();
