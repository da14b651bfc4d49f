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
inline constexpr Mask<true, (kWidth > 0 ? kWidth : ir::kNone)> window;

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

template <int kWidth>
inline constexpr ScoreScale kDefaultScale{inverse_sqrt(kWidth)};

struct KeepScores {
  constexpr auto operator()(auto scores) const { return scores.score; }
};

enum class Misfit : std::uint8_t { kNone, kRank, kNoMask, kSequences, kValueHeads, kGroups, kWidth, kMask };

template <class M>
concept ValidMask = M::width >= 0;

template <class Q, class K, class V, class M>
inline constexpr Misfit kMisfit = Misfit::kRank;

template <TokenAxis Tq, class H, class E, TokenAxis Tk, class G, class Ek, TokenAxis Tv, class Gv, class Ev,
          class M>
inline constexpr Misfit kMisfit<Tensor<Tq, H, E>, Tensor<Tk, G, Ek>, Tensor<Tv, Gv, Ev>, M> = [] {
  if (!ValidMask<M>) return Misfit::kNoMask;
  if (!std::is_same_v<Tk, Tv>) return Misfit::kSequences;
  if (!std::is_same_v<G, Gv>) return Misfit::kValueHeads;
  if (H::extent % G::extent != 0) return Misfit::kGroups;
  if (!std::is_same_v<E, Ek>) return Misfit::kWidth;
  return std::is_same_v<Tq, Tk> || std::is_same_v<M, Mask<false, 0>> ? Misfit::kNone : Misfit::kMask;
}();

template <Misfit kWhich, class Q, class K, class V, class M>
concept Has = Sound<Q> && Sound<K> && Sound<V> && kMisfit<Q, K, V, M> == kWhich;

struct NoMask {};

}  // namespace detail

/// The score expression that changes nothing.
inline constexpr detail::KeepScores plain_scores;

/// [Tq, H, E], [Tk, G, E], [Tk, G, Ev] -> [Tq, H, Ev]. Each run of H / G query heads shares a key/value head.
template <class Tq, class Heads, class E, class K, class V, class M, class F = detail::KeepScores>
  requires detail::Has<detail::Misfit::kNone, Tensor<Tq, Heads, E>, K, V, M>
constexpr auto attention(Tensor<Tq, Heads, E> queries, K keys, V values, M /*mask*/, F expression = {},
                         ScoreScale scale = detail::kDefaultScale<E::extent>, int line = __builtin_LINE())
    -> detail::IfReturns<Tensor<Tq, Heads, LastAxis<V>>, Tensor<pairs<1>, Heads>,
                         decltype(expression(Scores<Heads>{}))> {
  using Result = Tensor<Tq, Heads, LastAxis<V>>;
  const auto position_of = [&](ir::Fn which) {
    return detail::leaf<Tensor<pairs<1>>>(queries, {.op = ir::Op::kPosition, .attributes = {.fn = which}});
  };
  const Scores<Heads> scores{detail::leaf<Tensor<pairs<1>, Heads>>(queries, {.op = ir::Op::kScore}),
                             position_of(ir::Fn::kQuery), position_of(ir::Fn::kKey),
                             position_of(ir::Fn::kDistance)};
  const ir::Node node{.op = ir::Op::kAttention,
                      .shape = &Result::shape,
                      .line = line,
                      .attributes = {.causal = M::is_causal, .window = M::width, .value = scale.factor}};
  return Result(detail::append(queries, node, queries, keys, values, expression(scores)));
}

template <class Queries, class Keys, class Values, class Masking = detail::NoMask,
          class Score = detail::KeepScores>
  requires detail::Has<detail::Misfit::kRank, Queries, Keys, Values, Masking>
TENON_RULE("queries, keys and values must each be [tokens, heads, head width]: split them first")
constexpr auto attention(Queries, Keys, Values, Masking = {}, Score = {}, ScoreScale = {}) {
  return Mistake{};
}

template <class Queries, class Keys, class Values, class Masking = detail::NoMask,
          class Score = detail::KeepScores>
  requires detail::Has<detail::Misfit::kNoMask, Queries, Keys, Values, Masking>
TENON_RULE("the fourth argument must be a mask: `full`, `causal` or `window<W>` with W > 0")
constexpr auto attention(Queries, Keys, Values, Masking = {}, Score = {}, ScoreScale = {}) {
  return Mistake{};
}

template <class Queries, class Keys, class Values, class Masking, class Score = detail::KeepScores>
  requires detail::Has<detail::Misfit::kSequences, Queries, Keys, Values, Masking>
TENON_RULE("keys and values must come from the same sequence")
constexpr auto attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) {
  return Mistake{};
}

template <class Queries, class Keys, class Values, class Masking, class Score = detail::KeepScores>
  requires detail::Has<detail::Misfit::kValueHeads, Queries, Keys, Values, Masking>
TENON_RULE("keys and values must have the same head axis")
constexpr auto attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) {
  return Mistake{};
}

template <class Queries, class Keys, class Values, class Masking, class Score = detail::KeepScores>
  requires detail::Has<detail::Misfit::kGroups, Queries, Keys, Values, Masking>
TENON_RULE("the number of key/value heads must divide the number of query heads")
constexpr auto attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) {
  return Mistake{};
}

template <class Queries, class Keys, class Values, class Masking, class Score = detail::KeepScores>
  requires detail::Has<detail::Misfit::kWidth, Queries, Keys, Values, Masking>
TENON_RULE("queries and keys must have the same head width")
constexpr auto attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) {
  return Mistake{};
}

template <class Queries, class Keys, class Values, class Masking, class Score = detail::KeepScores>
  requires detail::Has<detail::Misfit::kMask, Queries, Keys, Values, Masking>
TENON_RULE("a causal or windowed mask needs queries and keys from one sequence; cross-attention takes `full`")
constexpr auto attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) {
  return Mistake{};
}

template <class Queries, class Keys, class Values, class Masking, class Score = detail::KeepScores>
  requires detail::Has<detail::Misfit::kNone, Queries, Keys, Values, Masking>
TENON_RULE("the fifth argument must be a score expression that returns one score for each pair and query head")
constexpr auto attention(Queries, Keys, Values, Masking, Score = {}, ScoreScale = {}) {
  return Mistake{};
}

template <class Q, class K, class V, class M, class F = detail::KeepScores>
  requires Mistaken<Q> || Mistaken<K> || Mistaken<V>
constexpr Mistake attention(Q /*queries*/, K /*keys*/, V /*values*/, M /*mask*/, F /*expression*/ = {},
                            ScoreScale /*scale*/ = {}) {
  return {};
}

}  // namespace tenon
