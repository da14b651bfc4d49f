// Operations along the token axis, attention aside.
#pragma once

#include "dsl/reduce.h"
#include "dsl/tensor.h"

namespace tenon {
namespace detail {

template <class T, int kTaps, int kStride, int kBefore, int kAfter>
concept Unfoldable =
    Sound<Tensor<T>> && kStride > 0 && kBefore >= 0 && kAfter >= 0 && kTaps <= kBefore + T::extent + kAfter;

}  // namespace detail

/// [T, ..] -> [T', Taps, ..]: windows of neighbouring tokens, every `kStride` tokens, over the sequence with
/// `kBefore` and `kAfter` zero rows around it. T' is T if the length stays the same, else `frames<N>`.
template <FeatureAxis Taps, int kStride, int kBefore, int kAfter, TokenAxis T, FeatureAxis... Features>
  requires(detail::Unfoldable<T, Taps::extent, kStride, kBefore, kAfter> &&
           sizeof...(Features) < ir::kMaxRank)
constexpr auto unfold(Tensor<T, Features...> x, int line = __builtin_LINE()) {
  constexpr int kSpare = kBefore + kAfter - Taps::extent;
  constexpr ir::Attributes kSizes{.stride = kStride, .before = kBefore, .after = kAfter};
  using Frames = std::conditional_t<ir::keeps_length(kSizes, Taps::extent), T,
                                    frames<((T::extent + kSpare) / kStride) + 1>>;
  using Result = Tensor<Frames, Taps, Features...>;
  const ir::Node node{.op = ir::Op::kUnfold, .shape = &Result::shape, .line = line, .attributes = kSizes};
  return Result(detail::append(x, node, x));
}

template <FeatureAxis Taps, int kStride, int kBefore, int kAfter, Sound Input>
TENON_RULE("the stride must be positive; the input needs tokens that, with padding, are as long as the taps, and at most three feature axes")
constexpr auto unfold(Input) {
  return Mistake{};
}

template <class Taps, int kStride, int kBefore, int kAfter, Mistaken X>
constexpr Mistake unfold(X /*absorbed*/, int /*line*/ = 0) {
  return {};
}

/// [..], [T, ..] -> [prefixed<T + 1>, ..]: a class token, then the sequence.
template <TokenAxis T, FeatureAxis... Features>
  requires Sound<Tensor<T>>
constexpr auto prepend(Tensor<Features...> row, Tensor<T, Features...> x, int line = __builtin_LINE()) {
  using Result = Tensor<prefixed<T::extent + 1>, Features...>;
  return Result(detail::append(x, {.op = ir::Op::kPrepend, .shape = &Result::shape, .line = line}, row, x));
}

template <Sound Row, Sound Sequence>
TENON_RULE("the row must have the sequence's feature axes and no token axis")
constexpr auto prepend(Row, Sequence) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(prepend)

/// [T, ..] -> [..].
template <TokenAxis T, FeatureAxis... Features>
  requires Sound<Tensor<T>>
constexpr auto first_token(Tensor<T, Features...> x, int line = __builtin_LINE()) {
  return detail::reduce<T>(ir::Fn::kFirst, x, line);
}

template <TokenAxis T, FeatureAxis... Features>
  requires Sound<Tensor<T>>
constexpr auto last_token(Tensor<T, Features...> x, int line = __builtin_LINE()) {
  return detail::reduce<T>(ir::Fn::kLast, x, line);
}

template <Sound Input>
TENON_RULE("the input must have a token axis")
constexpr auto first_token(Input) {
  return Mistake{};
}

template <Sound Input>
TENON_RULE("the input must have a token axis")
constexpr auto last_token(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(first_token)
TENON_ABSORBS_MISTAKES(last_token)

}  // namespace tenon
