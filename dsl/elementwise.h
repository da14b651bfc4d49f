// Scalar expressions over tensors. An operand may be a number, or may lack axes that the other has.
#pragma once

#include "dsl/tensor.h"

namespace tenon {
namespace detail {

template <class Part, class Whole>
concept Within = Number<Part> ||
                 (AnyTensor<Part> && AnyTensor<Whole> && kept_axes(Part::shape, Whole::shape) != ir::kNone);

/// Whichever of the two has all the other's axes.
template <class A, class B>
using Wider = std::conditional_t<AnyTensor<A> && Within<B, A>, A, B>;

template <class A, class B>
concept Operands = (AnyTensor<A> && (AnyTensor<B> || Number<B>)) || (Number<A> && AnyTensor<B>);

template <class A, class B>
concept Combinable = Operands<A, B> && (Mistaken<A> || Mistaken<B> || Within<A, Wider<A, B>>);

template <class A, class B>
concept Clashing = Operands<A, B> && !Combinable<A, B>;

template <class Whole, class Part>
constexpr Handle widen(Builder* builder, Part part) {
  if constexpr (Number<Part>) {
    return leaf<Tensor<>>(builder,
                          {.op = ir::Op::kLiteral, .attributes = {.value = static_cast<double>(part)}});
  } else if constexpr (std::is_same_v<Part, Whole>) {
    return part;
  } else {
    return apply<Whole>(ir::Op::kBroadcast, {.kept = kept_axes(Part::shape, Whole::shape)}, part);
  }
}

template <class Result, class... X>
constexpr auto map(ir::Fn fn, X... operands) {
  if constexpr ((Mistaken<X> || ...)) {
    return Mistake{};
  } else {
    Builder* builder = nullptr;
    const auto find_builder = [&]<class Operand>(Operand operand) {
      if constexpr (AnyTensor<Operand>) builder = operand.builder;
    };
    (find_builder(operands), ...);
    return apply<Result>(ir::Op::kMap, {.fn = fn}, widen<Result>(builder, operands)...);
  }
}

template <class A, class B>
constexpr auto combine(ir::Fn fn, A a, B b) {
  return map<Wider<A, B>>(fn, a, b);
}

}  // namespace detail

// clang-format off
// One line an overload: the compiler quotes the line of a broken rule.
#define TENON_SAME_AXES TENON_RULE("the operands must have the same axes, or one must have all of the other's, in order")
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake operator+(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake operator-(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake operator*(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake operator/(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake operator<(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake operator>(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake operator<=(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake operator>=(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake min(Left, Right) { return {}; }
template <class Left, class Right> requires detail::Clashing<Left, Right> TENON_SAME_AXES constexpr Mistake max(Left, Right) { return {}; }
#undef TENON_SAME_AXES

template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator+(A a, B b) { return detail::combine(ir::Fn::kAdd, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator-(A a, B b) { return detail::combine(ir::Fn::kSubtract, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator*(A a, B b) { return detail::combine(ir::Fn::kMultiply, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator/(A a, B b) { return detail::combine(ir::Fn::kDivide, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto min(A a, B b) { return detail::combine(ir::Fn::kMin, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto max(A a, B b) { return detail::combine(ir::Fn::kMax, a, b); }

// Comparisons give 1 or 0.
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator<(A a, B b) { return detail::combine(ir::Fn::kLess, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator>(A a, B b) { return detail::combine(ir::Fn::kLess, b, a); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator<=(A a, B b) { return detail::combine(ir::Fn::kLessEqual, a, b); }
template <class A, class B> requires detail::Combinable<A, B> constexpr auto operator>=(A a, B b) { return detail::combine(ir::Fn::kLessEqual, b, a); }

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

/// Rounds to single precision. Constants are computed in double; this makes them match a framework's.
template <AnyTensor X>
constexpr auto to_single(X x) {
  return detail::map<X>(ir::Fn::kToSingle, x);
}

/// -> []: a number as a tensor, so that `log`, `sqrt` and the others apply to it.
constexpr Tensor<> scalar(auto near, double value) {
  return Tensor<>(detail::widen<Tensor<>>(near.builder, value));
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
TENON_RULE("one of the three operands must have all the axes of the other two, in order") constexpr Mistake
where(Condition, A, B) {
  return {};
}
TENON_ABSORBS_MISTAKES(where)

/// Repeats `x` along the axes that it lacks.
template <class... Axes, SoundTensor X>
  requires detail::Within<X, Tensor<Axes...>>
constexpr Tensor<Axes...> broadcast(X x) {
  return Tensor<Axes...>(detail::widen<Tensor<Axes...>>(x.builder, x));
}

template <class... Target, SoundTensor Input>
TENON_RULE("the target must have all of the input's axes, in order") constexpr Mistake broadcast(Input) {
  return {};
}
TENON_ABSORBS_MISTAKES(broadcast)

}  // namespace tenon
