// T5's bias on attention scores: a learned number for each head and each bucket of distances.
#pragma once

#include "dsl/tenon.h"

namespace tenon::models {

TENON_AXIS(buckets);
TENON_AXIS(distances);

/// Half of the buckets hold one distance each; the others widen geometrically. Some distances lie exactly on
/// an edge, so every step is rounded as PyTorch rounds it.
constexpr auto bucket_of(auto distance, int count, int max_distance) {
  const int exact = count / 2;
  const auto reach = to_single(log(scalar(distance, static_cast<double>(max_distance) / exact)));
  const auto share = to_single(to_single(log(to_single(max(distance, exact) / exact))) / reach);
  return where(distance < exact, distance, min(exact + floor(to_single(share * (count - exact))), count - 1));
}

/// [Buckets, Heads] -> a score expression. Without a causal mask, later keys have the second half of the
/// buckets. The table is spread out by distance when the weights are packed, so a score costs one look-up.
template <int kMaxDistance, FeatureAxis Buckets, FeatureAxis Heads, class Masking>
constexpr auto bucket_bias(Tensor<Buckets, Heads> table, Masking /*mask*/) {
  using Distances = distances<(Masking::is_causal ? 1 : 2) * kMaxDistance + 1>;
  constexpr int kEachWay = Masking::is_causal ? Buckets::extent : Buckets::extent / 2;
  const auto distance = iota<Distances>(table) - kMaxDistance;
  const auto bucket = bucket_of(abs(distance), kEachWay, kMaxDistance) + ((distance > 0) * kEachWay);
  const auto chosen = abs(broadcast<Distances, Buckets>(bucket) - iota<Buckets>(table)) < 0.5;
  const auto by_distance = named("bias", contract(chosen, transpose(table)));
  return [=](Scores<Heads> s) { return s.score + gather(by_distance, s.distance + kMaxDistance); };
}

}  // namespace tenon::models
