// Operations that remove an axis: reductions, contraction and table look-up.
#pragma once

#include "dsl/elementwise.h"
#include "dsl/scope.h"
#include "dsl/tensor.h"

namespace tenon {
namespace detail {

template <class X, class A>
concept HasOnce = SoundTensor<X> &&
                  (TokenAxis<A> ? X::shape.tokens == kShape<A>.tokens : place_of<A>(X::shape) != ir::kNone);

template <class A, class X>
constexpr auto reduce(ir::Fn fn, X x, int line) {
  using Result = AxesOf<X>::template without<A>;
  constexpr int kPlace = TokenAxis<A> ? 0 : place_of<A>(X::shape);
  const ir::Node node{.op = TokenAxis<A> ? ir::Op::kPool : ir::Op::kReduce,
                      .shape = &Result::shape,
                      .line = line,
                      .attributes = {.fn = fn, .axis = kPlace}};
  return Result(append(x, node, x));
}

}  // namespace detail

/// [.., A, ..] -> [..]. `A` may be the token axis, here and in `mean` and `maximum`.
template <class A, detail::HasOnce<A> X>
constexpr auto sum(X x, int line = __builtin_LINE()) {
  return detail::reduce<A>(ir::Fn::kAdd, x, line);
}

template <class A, detail::HasOnce<A> X>
constexpr auto maximum(X x, int line = __builtin_LINE()) {
  return detail::reduce<A>(ir::Fn::kMax, x, line);
}

template <class A, detail::HasOnce<A> X>
constexpr auto mean(X x, int line = __builtin_LINE()) {
  if constexpr (TokenAxis<A>) {
    return detail::reduce<A>(ir::Fn::kMean, x, line);
  } else {
    return sum<A>(x) / A::extent;
  }
}

template <class Axis, Sound Input>
  requires(!detail::HasOnce<Input, Axis>)
TENON_RULE("the input must have the axis to reduce exactly once")
constexpr auto sum(Input) {
  return Mistake{};
}

template <class Axis, Sound Input>
  requires(!detail::HasOnce<Input, Axis>)
TENON_RULE("the input must have the axis to reduce exactly once")
constexpr auto maximum(Input) {
  return Mistake{};
}

template <class Axis, Sound Input>
  requires(!detail::HasOnce<Input, Axis>)
TENON_RULE("the input must have the axis to reduce exactly once")
constexpr auto mean(Input) {
  return Mistake{};
}

TENON_ABSORBS_MISTAKES(sum)
TENON_ABSORBS_MISTAKES(maximum)
TENON_ABSORBS_MISTAKES(mean)

/// [.., In], [Out, In] -> [.., Out].
template <HasFeatures X, FeatureAxis Out>
  requires Sound<Tensor<Out>>
constexpr auto contract(X x, Tensor<Out, LastAxis<X>> matrix) {
  return detail::apply<WithLastAxis<X, Out>>(ir::Op::kContract, {}, x, matrix);
}

template <Sound Input, Sound Matrix>
TENON_RULE("the matrix must be [output axis, last axis of the input]")
constexpr auto contract(Input, Matrix) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(contract)

/// [Rows, ..], ids [T] -> [T, ..]. Generated code refuses an id that names no row.
template <FeatureAxis Rows, FeatureAxis... Rest, TokenAxis T>
  requires Sound<Tensor<Rows>>
constexpr Tensor<T, Rest...> gather(Tensor<Rows, Rest...> table, Tokens<T> ids) {
  return detail::apply<Tensor<T, Rest...>>(ir::Op::kGather, {}, table, ids);
}

/// [Rows, ..], [T] -> [T, ..]. A computed index is rounded down and clamped to the table.
template <FeatureAxis Rows, FeatureAxis... Rest, TokenAxis T>
  requires Sound<Tensor<Rows>>
constexpr Tensor<T, Rest...> gather(Tensor<Rows, Rest...> table, Tensor<T> index) {
  return detail::apply<Tensor<T, Rest...>>(ir::Op::kGather, {}, table, index);
}

template <Sound Table, Sound Index>
TENON_RULE("the table must have only feature axes, and the index only a token axis")
constexpr auto gather(Table, Index) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(gather)

}  // namespace tenon
