// Operations along the token axis, attention aside.
#pragma once

#include <array>

#include "dsl/reduce.h"
#include "dsl/tensor.h"

namespace tenon {
namespace detail {

template <class T, int kTaps, int kStride, int kBefore, int kAfter, int kDilation = 1>
concept Unfoldable = Sound<Tensor<T>> && kStride > 0 && kDilation > 0 && kBefore >= 0 && kAfter >= 0 &&
                     ir::reach(kTaps, kDilation) <= kBefore + T::extent + kAfter;

/// The axis of the one window that covers T. An axis gets its length in one way only, so each T has its own,
/// such as all_of_seq16.
template <TokenAxis T>
struct AllOf : frames<1> {
  static constexpr std::string_view kPrefix = "all_of_";
  static constexpr auto kLetters = [] {
    std::array<char, kPrefix.size() + T::name.size() + sizeof("2147483647")> letters{};
    std::size_t end = kPrefix.copy(letters.data(), kPrefix.size());
    end += T::name.copy(letters.data() + end, T::name.size());
    for (int rest = T::extent; rest > 0; rest /= 10) ++end;
    for (int rest = T::extent; rest > 0; rest /= 10) letters[--end] = static_cast<char>('0' + (rest % 10));
    return letters;
  }();
  static constexpr std::string_view name = kLetters.data();
};

}  // namespace detail

/// [T, ..] -> [T', Taps, ..]: windows of tokens that lie `kDilation` apart, every `kStride` tokens, over the
/// sequence with `kBefore` and `kAfter` zero rows around it. T' is T if the length stays, else `frames<N>`.
template <FeatureAxis Taps, int kStride = 1, int kBefore = 0, int kAfter = 0, int kDilation = 1, TokenAxis T,
          FeatureAxis... Features>
  requires(detail::Unfoldable<T, Taps::extent, kStride, kBefore, kAfter, kDilation> &&
           sizeof...(Features) < ir::kMaxRank)
constexpr auto unfold(Tensor<T, Features...> x, int line = __builtin_LINE()) {
  constexpr ir::Attributes kSizes{
      .stride = kStride, .before = kBefore, .after = kAfter, .dilation = kDilation};
  constexpr int kSpare = static_cast<int>(ir::spare(kSizes, Taps::extent));
  using Frames = std::conditional_t<ir::keeps_length(kSizes, Taps::extent), T,
                                    frames<((T::extent + kSpare) / kStride) + 1>>;
  using Result = Tensor<Frames, Taps, Features...>;
  const ir::Node node{.op = ir::Op::kUnfold, .shape = &Result::shape, .line = line, .attributes = kSizes};
  return Result(detail::append(x, node, x));
}

template <FeatureAxis Taps, int kStride = 1, int kBefore = 0, int kAfter = 0, int kDilation = 1, Sound Input>
TENON_RULE("stride and dilation must be positive; the input needs tokens that, with padding, are as long as the taps, and at most three feature axes")
constexpr auto unfold(Input) {
  return Mistake{};
}

template <class Taps, int kStride = 1, int kBefore = 0, int kAfter = 0, int kDilation = 1, Mistaken X>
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

/// [T, ..] -> [positions<T>, ..]: the tokens as a feature axis. The sequence must then fill its bound.
template <TokenAxis T, FeatureAxis... Features>
  requires(Sound<Tensor<T>> && sizeof...(Features) < ir::kMaxRank)
constexpr auto stack_tokens(Tensor<T, Features...> x, int line = __builtin_LINE()) {
  using Window =
      Tensor<std::conditional_t<T::extent == 1, T, detail::AllOf<T>>, positions<T::extent>, Features...>;
  return first_token(
      Window(detail::append(x, {.op = ir::Op::kUnfold, .shape = &Window::shape, .line = line}, x)), line);
}

template <Sound Input>
TENON_RULE("the input must have a token axis and at most three feature axes")
constexpr auto stack_tokens(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(stack_tokens)

}  // namespace tenon
