// Rearranging feature axes. Except for `concat`, these are views: they change indices and move no data.
#pragma once

#include "dsl/tensor.h"

namespace tenon {

/// [.., Whole] -> [.., Outer, Inner].
template <FeatureAxis Outer, FeatureAxis Inner, HasFeatures X>
  requires(X::shape.rank < ir::kMaxRank && X::shape.last_extent() == Outer::extent * Inner::extent)
constexpr auto split(X x) {
  return detail::apply<WithLastAxis<X, Outer, Inner>>(ir::Op::kReshape, {}, x);
}

template <FeatureAxis Outer, FeatureAxis Inner, HasFeatures Input>
  requires(Input::shape.last_extent() != Outer::extent * Inner::extent)
TENON_RULE("the two extents must multiply to that of the input's last axis")
constexpr auto split(Input) {
  return Mistake{};
}

/// [.., Whole] -> [.., Heads, head<Whole / Heads>].
template <FeatureAxis Heads, HasFeatures X>
  requires(X::shape.rank < ir::kMaxRank && X::shape.last_extent() % Heads::extent == 0)
constexpr auto split(X x) {
  return split<Heads, head<X::shape.last_extent() / Heads::extent>>(x);
}

template <FeatureAxis Heads, HasFeatures Input>
  requires(Input::shape.last_extent() % Heads::extent != 0)
TENON_RULE("the number of heads must divide the extent of the input's last axis")
constexpr auto split(Input) {
  return Mistake{};
}

template <class... Into, Sound Input>
  requires(!HasFeatures<Input> || Input::shape.rank == ir::kMaxRank)
TENON_RULE("the input needs a feature axis to split, and the result can have at most four feature axes")
constexpr auto split(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(split)

/// [.., Outer, Inner] -> [.., Whole].
template <FeatureAxis Whole, SoundTensor X>
  requires(X::shape.rank >= 2 && LastAxis<WithLastAxis<X>>::extent * LastAxis<X>::extent == Whole::extent)
constexpr auto merge(X x) {
  return detail::apply<WithLastAxis<WithLastAxis<X>, Whole>>(ir::Op::kReshape, {}, x);
}

template <FeatureAxis Merged, SoundTensor Input>
TENON_RULE("the extents of the input's last two feature axes must multiply to that of the merged axis")
constexpr auto merge(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(merge)

/// [.., Old] -> [.., New], of the same extent.
template <FeatureAxis New, HasFeatures X>
  requires(New::extent == X::shape.last_extent())
constexpr auto relabel(X x) {
  return detail::apply<WithLastAxis<X, New>>(ir::Op::kReshape, {}, x);
}

template <FeatureAxis New, SoundTensor Input>
TENON_RULE("the new axis must have the extent of the input's last axis")
constexpr auto relabel(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(relabel)

/// [.., A, B] -> [.., B, A].
template <SoundTensor X>
  requires(X::shape.rank >= 2)
constexpr auto transpose(X x) {
  using Result = WithLastAxis<WithLastAxis<X>, LastAxis<X>, LastAxis<WithLastAxis<X>>>;
  return detail::apply<Result>(ir::Op::kTranspose, {}, x);
}

template <SoundTensor Input>
TENON_RULE("the input needs two feature axes; tokens always come first, unless `stack_tokens` makes them a feature axis")
constexpr auto transpose(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(transpose)

/// [.., Whole] -> [.., Part], from `kBegin` on.
template <FeatureAxis Part, int kBegin, HasFeatures X>
  requires(kBegin >= 0 && kBegin + Part::extent <= X::shape.last_extent())
constexpr auto slice(X x) {
  return detail::apply<WithLastAxis<X, Part>>(ir::Op::kSlice, {.axis = X::shape.rank - 1, .begin = kBegin},
                                              x);
}

template <FeatureAxis Part, int kBegin, SoundTensor Input>
TENON_RULE("the slice must lie inside the input's last axis")
constexpr auto slice(Input) {
  return Mistake{};
}

/// [.., Whole, ..] -> [.., Part, ..], from `kBegin` on.
template <FeatureAxis Part, int kBegin, FeatureAxis Whole, SoundTensor X>
  requires(detail::place_of<Whole>(X::shape) != ir::kNone && kBegin >= 0 &&
           kBegin + Part::extent <= Whole::extent)
constexpr auto slice(X x) {
  using Result = detail::AxesOf<X>::template replacing<Whole, Part>;
  return detail::apply<Result>(ir::Op::kSlice, {.axis = detail::place_of<Whole>(X::shape), .begin = kBegin},
                               x);
}

template <FeatureAxis Part, int kBegin, FeatureAxis Whole, SoundTensor Input>
TENON_RULE("the input must have the whole axis once, and the slice must lie inside it")
constexpr auto slice(Input) {
  return Mistake{};
}

template <class Part, int kBegin, class..., Mistaken X>
constexpr Mistake slice(X /*absorbed*/) {
  return {};
}

/// [.., A], [.., B] -> [.., Whole].
template <FeatureAxis Whole, HasFeatures A, HasFeatures B>
  requires(std::is_same_v<WithLastAxis<A>, WithLastAxis<B>> &&
           A::shape.last_extent() + B::shape.last_extent() == Whole::extent)
constexpr auto concat(A a, B b) {
  return detail::apply<WithLastAxis<A, Whole>>(ir::Op::kConcat, {}, a, b);
}

template <FeatureAxis Joined, SoundTensor First, SoundTensor Second>
TENON_RULE("the last extents must add up to that of the joined axis, and all other axes must match")
constexpr auto concat(First, Second) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(concat)

}  // namespace tenon
