// The ways of telling a model where its tokens are.
#pragma once

#include <numbers>

#include "dsl/attention.h"
#include "dsl/elementwise.h"
#include "dsl/layers/linear.h"
#include "dsl/reshape.h"
#include "dsl/scope.h"

namespace tenon {

/// -> [F]: base^(-i / F), rounded as PyTorch rounds it, since an angle multiplies that error by its position.
template <FeatureAxis F>
constexpr Tensor<F> geometric_frequencies(detail::Origin near, double base) {
  const auto exponent = to_single(iota<F>(near) / F::extent);
  return named("frequency", to_single(1 / to_single(exp(exponent * log(scalar(near, base))))));
}

namespace detail {

/// Turns each pair (first, second) by its token's angle and joins the results along the last axis.
template <class Joined, class Half, class Angles>
constexpr auto turn(Half first, Half second, Angles angles) {
  named("first", first);
  named("second", second);
  const auto cosine = named("cosine", cos(angles));
  const auto sine = named("sine", sin(angles));
  return named("rotated", concat<Joined>(first * cosine - second * sine, second * cosine + first * sine));
}

template <class X>
concept EvenWidth = HasFeatures<X> && X::shape.has_tokens() && X::shape.last_extent() % 2 == 0;

template <class X>
using Rotary = rotary<X::shape.last_extent() / 2>;

template <class X, class Frequencies>
concept Rotatable = EvenWidth<X> && (Number<Frequencies> || std::is_same_v<Frequencies, Tensor<Rotary<X>>>);

/// The pairs take an axis of their own.
template <class X, class Frequencies>
concept Interleavable = Rotatable<X, Frequencies> && (X::shape.rank < ir::kMaxRank);

template <TokenAxis T, class... Features, class Frequencies>
constexpr auto rotary_angles(Tensor<T, Features...> x, Frequencies frequencies) {
  if constexpr (Number<Frequencies>) {
    return angle<T>(geometric_frequencies<Rotary<decltype(x)>>(x, frequencies));
  } else {
    return angle<T>(frequencies);
  }
}

}  // namespace detail

/// [T, .., E] -> [T, .., E]. Rotary positions that pair element i with i + E / 2, as transformers does.
/// `frequencies` is a base such as 10000, or a `Tensor<rotary<E / 2>>`.
template <class X, class Frequencies>
  requires detail::Rotatable<X, Frequencies>
constexpr X rope(X x, Frequencies frequencies) {
  using Half = detail::Rotary<X>;
  return detail::turn<LastAxis<X>>(slice<Half, 0>(x), slice<Half, Half::extent>(x),
                                   detail::rotary_angles(x, frequencies));
}

/// The same, pairing element 2i with 2i + 1.
template <class X, class Frequencies>
  requires detail::Interleavable<X, Frequencies>
constexpr X interleaved_rope(X x, Frequencies frequencies) {
  const auto couples = split<detail::Rotary<X>, part<2>>(x);
  return merge<LastAxis<X>>(detail::turn<part<2>>(slice<part<1>, 0>(couples), slice<part<1>, 1>(couples),
                                                  detail::rotary_angles(x, frequencies)));
}

template <Sound Input, Sound Frequencies>
  requires(!detail::Rotatable<Input, Frequencies>)
TENON_RULE("the input needs tokens and an even last extent E; frequencies are a base or a Tensor<rotary<E / 2>>")
constexpr auto rope(Input, Frequencies) {
  return Mistake{};
}

template <Sound Input, Sound Frequencies>
  requires(!detail::Interleavable<Input, Frequencies>)
TENON_RULE("the input needs tokens, at most three feature axes and an even last extent E; frequencies are a base or a Tensor<rotary<E / 2>>")
constexpr auto interleaved_rope(Input, Frequencies) {
  return Mistake{};
}

TENON_ABSORBS_MISTAKES(rope)
TENON_ABSORBS_MISTAKES(interleaved_rope)

/// [T, D] -> [T, D]. Adds sines to the even features and cosines to the odd ones.
template <detail::EvenWidth X>
constexpr X add_sinusoids(X x, double base = 10'000) {
  const auto angles = split<detail::Rotary<X>, part<1>>(named("angles", detail::rotary_angles(x, base)));
  return x + merge<LastAxis<X>>(named("sinusoids", concat<part<2>>(sin(angles), cos(angles))));
}

template <Sound Input>
  requires(!detail::EvenWidth<Input>)
TENON_RULE("the input needs tokens and an even width")
constexpr auto add_sinusoids(Input, double = 0) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(add_sinusoids)

/// [T, D] -> [T, D]. Adds the table's row for each position.
template <TokenAxis T, FeatureAxis D, FeatureAxis Rows>
  requires(Sound<Tensor<T>> && T::extent <= Rows::extent)
constexpr Tensor<T, D> add_positions(Tensor<T, D> x, Embedding<Rows, D> table) {
  return x + gather(table.weight, position(x));
}

template <Sound Input, Sound Table>
TENON_RULE("the table must be an Embedding of the input's width with a row for every position up to the input's bound")
constexpr auto add_positions(Input, Table) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(add_positions)

/// A score expression: each head's scores fall with distance, at its own slope.
inline constexpr auto alibi = []<FeatureAxis Heads>(Scores<Heads> s) {
  int power = 1;  // The largest power of two within the head count; later heads take slopes in between.
  while (2 * power <= Heads::extent) power *= 2;
  const auto index = iota<Heads>(s.score);
  const auto steps = where(index < power, index + 1, index - power + 0.5);
  const auto slope = named("slope", exp(steps * (-8 * std::numbers::ln2 / power)));
  return s.score - broadcast<pairs<1>, Heads>(abs(s.distance)) * slope;
};

}  // namespace tenon
