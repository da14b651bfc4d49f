// Scalar expressions over tensors. An operand may be a number, or may lack axes that the other has.
#pragma once

#include "dsl/tensor.h"

namespace tenon {
namespace detail {

template <class Part, class Whole>
concept Within = Number<Part> ||
                 (AnyTensor<Part> && AnyTensor<Whole> && kept_axes(Part::shape, Whole::shape) != ir::kNone);

template <class A, class B>
struct Widest : std::conditional<AnyTensor<A> && Within<B, A>, A, B> {};

template <class T, class... Features>
  requires(!FeatureAxis<T> && OnlyFeatures<Features...>)
struct Widest<Tensor<T>, Tensor<Features...>> : std::type_identity<Tensor<T, Features...>> {};

template <class T, class... Features>
  requires(!FeatureAxis<T> && OnlyFeatures<Features...>)
struct Widest<Tensor<Features...>, Tensor<T>> : std::type_identity<Tensor<T, Features...>> {};

/// Whichever of the two has all the other's axes. Tokens alone with features alone give both.
template <class A, class B>
using Wider = Widest<A, B>::type;

template <class A, class B>
concept Operands = (AnyTensor<A> && (AnyTensor<B> || Number<B>)) || (Number<A> && AnyTensor<B>);

template <class A, class B>
concept Combinable = Mistaken<A> || Mistaken<B> || (Operands<A, B> && Within<A, Wider<A, B>>);

template <class A, class B>
concept Clashing = (std::is_base_of_v<Handle, A> || std::is_base_of_v<Handle, B>) && !Combinable<A, B>;

template <class Whole, class Part>
constexpr Handle widen(const Origin& near, const Part& part) {
  if constexpr (Number<Part>) {
    return leaf<Tensor<>>(near, {.op = ir::Op::kLiteral, .attributes = {.value = static_cast<double>(part)}});
  } else if constexpr (std::is_same_v<Part, Whole>) {
    return part;
  } else {
    constexpr int kKept = kept_axes(Part::shape, Whole::shape);
    return apply<Whole>(ir::Op::kBroadcast, {.kept = kKept}, part);
  }
}

constexpr Origin origin_of(const Origin& first, const auto&... /*rest*/) { return first; }
constexpr Origin origin_of(Number auto /*first*/, const auto&... rest) { return origin_of(rest...); }

template <class Result, class... X>
constexpr auto map(ir::Fn fn, const X&... operands) {
  if constexpr ((Mistaken<X> || ...)) {
    return Mistake{};
  } else if constexpr ((std::is_same_v<X, Result> && ...)) {
    return apply<Result>(ir::Op::kMap, {.fn = fn}, operands...);
  } else {
    const Origin near = origin_of(operands...);
    return apply<Result>(ir::Op::kMap, {.fn = fn}, widen<Result>(near, operands)...);
  }
}

// clang-format off
#define TENON_SAME_AXES TENON_RULE("the operands must be tensors or numbers, and one must have all of the other's axes, in order")
namespace clash {
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto operator+(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto operator-(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto operator*(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto operator/(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto operator<(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto operator>(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto operator<=(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto operator>=(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto min(Left, Right) { return Mistake{}; }
template <class Left, class Right> requires Clashing<Left, Right> TENON_SAME_AXES
constexpr auto max(Left, Right) { return Mistake{}; }
}  // namespace clash
#undef TENON_SAME_AXES

}  // namespace detail

// Of an operator that it finds directly, clang first gives a message without the operands' types.
using detail::clash::operator+, detail::clash::operator-, detail::clash::operator*, detail::clash::operator/,
      detail::clash::operator<, detail::clash::operator>, detail::clash::operator<=, detail::clash::operator>=,
      detail::clash::min, detail::clash::max;

template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator+(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kAdd, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator-(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kSubtract, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator*(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kMultiply, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator/(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kDivide, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto min(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kMin, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto max(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kMax, a, b); }

// Comparisons give 1 or 0.
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator<(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kLess, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator>(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kLess, b, a); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator<=(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kLessEqual, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator>=(A a, B b) { return detail::map<detail::Wider<A, B>>(ir::Fn::kLessEqual, b, a); }

template <AnyTensor X> constexpr auto operator-(X x) { return detail::map<X>(ir::Fn::kNegate, x); }
template <AnyTensor X> constexpr auto abs(X x) { return detail::map<X>(ir::Fn::kAbs, x); }
template <AnyTensor X> constexpr auto floor(X x) { return detail::map<X>(ir::Fn::kFloor, x); }
template <AnyTensor X> constexpr auto sqrt(X x) { return detail::map<X>(ir::Fn::kSqrt, x); }
template <AnyTensor X> constexpr auto exp(X x) { return detail::map<X>(ir::Fn::kExp, x); }
template <AnyTensor X> constexpr auto log(X x) { return detail::map<X>(ir::Fn::kLog, x); }
template <AnyTensor X> constexpr auto tanh(X x) { return detail::map<X>(ir::Fn::kTanh, x); }
template <AnyTensor X> constexpr auto erf(X x) { return detail::map<X>(ir::Fn::kErf, x); }
template <AnyTensor X> constexpr auto sin(X x) { return detail::map<X>(ir::Fn::kSin, x); }
template <AnyTensor X> constexpr auto cos(X x) { return detail::map<X>(ir::Fn::kCos, x); }
// clang-format on

template <Number A, Number B>
constexpr std::common_type_t<A, B> min(A a, B b) {
  return b < a ? b : a;
}

template <Number A, Number B>
constexpr std::common_type_t<A, B> max(A a, B b) {
  return a < b ? b : a;
}

/// Rounds to single precision. Constants are computed in double; this makes them match a framework's.
template <AnyTensor X>
constexpr auto to_single(X x) {
  return detail::map<X>(ir::Fn::kToSingle, x);
}

/// -> []: a number as a tensor, so that `log`, `sqrt` and the others apply to it.
constexpr Tensor<> scalar(detail::Origin near, double value) {
  return Tensor<>(detail::widen<Tensor<>>(near, value));
}

/// `a` where `condition` is not zero, else `b`.
template <SoundTensor Condition, Sound A, Sound B,
          class Result = detail::Wider<detail::Wider<Condition, A>, B>>
  requires detail::Within<Condition, Result> && detail::Within<A, Result>
constexpr Result where(Condition condition, A a, B b) {
  return detail::map<Result>(ir::Fn::kWhere, condition, a, b);
}

template <SoundTensor Condition, Sound A, Sound B,
          class Result = detail::Wider<detail::Wider<Condition, A>, B>>
TENON_RULE("one of the three operands must have all the axes of the other two, in order")
constexpr auto where(Condition, A, B) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(where)

/// Repeats `x` along the axes that it lacks.
template <class... Axes, SoundTensor X>
  requires detail::WellFormed<Axes...> && detail::Within<X, Tensor<Axes...>>
constexpr Tensor<Axes...> broadcast(X x) {
  return Tensor<Axes...>(detail::widen<Tensor<Axes...>>(x, x));
}

template <class... Target, Sound Input>
  requires(!detail::WellFormed<Target...> || !detail::Within<Input, Tensor<Target...>> || Number<Input>)
TENON_RULE("the target must have all of the input's axes, in order: tokens first, then at most four feature axes")
constexpr auto broadcast(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(broadcast)

}  // namespace tenon
