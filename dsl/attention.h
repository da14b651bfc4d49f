// Attention, with a structured mask and an optional expression over its scores.
#pragma once

#include "dsl/tensor.h"

namespace tenon {

/// Which keys a query sees. The generator derives key ranges and cache sizes from it.
template <bool kCausal, int kWindow>
struct Mask {
  static constexpr bool is_causal = kCausal;
  static constexpr int width = kWindow;
};

inline constexpr Mask<false, 0> full;
inline constexpr Mask<true, 0> causal;

/// The last `kWidth` tokens, the query's own included.
template <int kWidth>
  requires(kWidth > 0)
inline constexpr Mask<true, kWidth> window;

/// Replaces the default scale of scores, 1 / sqrt(head width).
struct ScoreScale {
  double factor;
};

/// What a score expression reads, for one query and one key. It returns the new `score`.
template <FeatureAxis Heads>
struct Scores {
  Tensor<pairs<1>, Heads> score;  ///< After scaling.
  Tensor<pairs<1>> query;         ///< The query's position.
  Tensor<pairs<1>> key;           ///< The key's position.
  Tensor<pairs<1>> distance;      ///< key - query, exact however long the stream.
};

namespace detail {

constexpr double inverse_sqrt(double x) {
  double root = x;
  for (int step = 0; step < 32; ++step) root = (root + (x / root)) / 2;
  return 1 / root;
}

struct KeepScores {
  constexpr auto operator()(auto scores) const { return scores.score; }
};

enum class Misfit : std::uint8_t {
  kNone,
  kAbsorbed,
  kRank,
  kSequences,
  kValueHeads,
  kGroups,
  kWidth,
  kMask,
  kScore
};

template <class Q, class K, class V, class M, class F>
inline constexpr Misfit kMisfit =
    Mistaken<Q> || Mistaken<K> || Mistaken<V> ? Misfit::kAbsorbed : Misfit::kRank;

template <class F, class H>
concept ScoreExpression = std::is_same_v<std::invoke_result_t<F, Scores<H>>, Tensor<pairs<1>, H>> ||
                          Mistaken<std::invoke_result_t<F, Scores<H>>>;

template <TokenAxis Tq, class H, class E, TokenAxis Tk, class G, class Ek, TokenAxis Tv, class Gv, class Ev,
          class M, class F>
inline constexpr Misfit kMisfit<Tensor<Tq, H, E>, Tensor<Tk, G, Ek>, Tensor<Tv, Gv, Ev>, M, F> = [] {
  if (!std::is_same_v<Tk, Tv>) return Misfit::kSequences;
  if (!std::is_same_v<G, Gv>) return Misfit::kValueHeads;
  if (H::extent % G::extent != 0) return Misfit::kGroups;
  if (!std::is_same_v<E, Ek>) return Misfit::kWidth;
  if (M::is_causal && !std::is_same_v<Tq, Tk>) return Misfit::kMask;
  return ScoreExpression<F, H> ? Misfit::kNone : Misfit::kScore;
}();

template <Misfit kWhich, class Q, class K, class V, class M, class F>
concept Has = kMisfit<Q, K, V, M, F> == kWhich;

}  // namespace detail

/// The score expression that changes nothing.
inline constexpr detail::KeepScores plain_scores;

/// [Tq, H, E], [Tk, G, E], [Tk, G, Ev] -> [Tq, H, Ev]. Each run of H / G query heads shares one key/value
/// head.
template <class Q, class K, class V, class M, class F = detail::KeepScores>
  requires detail::Has<detail::Misfit::kNone, Q, K, V, M, F>
constexpr auto attention(Q queries, K keys, V values, M /*mask*/, F expression = {},
                         ScoreScale scale = {detail::inverse_sqrt(Q::shape.last_extent())},
                         int line = __builtin_LINE()) {
  using Heads = LastAxis<WithLastAxis<Q>>;
  using Result = WithLastAxis<Q, LastAxis<V>>;
  const auto position_of = [&](ir::Fn which) {
    return detail::leaf<Tensor<pairs<1>>>(queries.builder,
                                          {.op = ir::Op::kPosition, .attributes = {.fn = which}});
  };
  const Scores<Heads> scores{detail::leaf<Tensor<pairs<1>, Heads>>(queries.builder, {.op = ir::Op::kScore}),
                             position_of(ir::Fn::kQuery), position_of(ir::Fn::kKey),
                             position_of(ir::Fn::kDistance)};
  const ir::Node node{.op = ir::Op::kAttention,
                      .shape = &Result::shape,
                      .line = line,
                      .attributes = {.causal = M::is_causal, .window = M::width, .value = scale.factor}};
  return Result(detail::append(queries.builder, node, queries, keys, values, expression(scores)));
}

// clang-format off
#define TENON_IF(misfit) template <class Queries, class Keys, class Values, class Masking, class Score = detail::KeepScores> \
  requires detail::Has<detail::Misfit::misfit, Queries, Keys, Values, Masking, Score>
TENON_IF(kRank) TENON_RULE("queries, keys and values must each be [tokens, heads, head width]: split them first")
constexpr Mistake attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) { return {}; }
TENON_IF(kSequences) TENON_RULE("keys and values must come from the same sequence")
constexpr Mistake attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) { return {}; }
TENON_IF(kValueHeads) TENON_RULE("keys and values must have the same head axis")
constexpr Mistake attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) { return {}; }
TENON_IF(kGroups) TENON_RULE("the number of key/value heads must divide the number of query heads")
constexpr Mistake attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) { return {}; }
TENON_IF(kWidth) TENON_RULE("queries and keys must have the same head width")
constexpr Mistake attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) { return {}; }
TENON_IF(kMask) TENON_RULE("a causal or windowed mask needs queries and keys from one sequence; cross-attention takes `full`")
constexpr Mistake attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) { return {}; }
TENON_IF(kScore) TENON_RULE("a score expression must return one score for each pair and query head")
constexpr Mistake attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) { return {}; }
TENON_IF(kAbsorbed)
constexpr Mistake attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) { return {}; }
#undef TENON_IF
// clang-format on

}  // namespace tenon
