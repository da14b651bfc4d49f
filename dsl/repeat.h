// Layers as a loop: 32 of them cost the same source and compile time as 2.
#pragma once

#include "dsl/params.h"
#include "dsl/scope.h"
#include "dsl/tensor.h"

namespace tenon {
namespace detail {

// A layer is a function or lambda of (x, weights). The type of `weights` says which parameters it has.
template <class Layer>
struct Signature : Signature<decltype(&Layer::operator())> {};

template <class Y, class X, class W>
struct Signature<Y (*)(X, W)> {
  using result = Y;
  using input = std::remove_cvref_t<X>;
  using weights = std::remove_cvref_t<W>;
};

template <class Lambda, class Y, class X, class W>
struct Signature<Y (Lambda::*)(X, W) const> : Signature<Y (*)(X, W)> {};

template <class Layer, class X>
concept Preserves =
    std::is_same_v<typename Signature<Layer>::input, X> &&
    (std::is_same_v<typename Signature<Layer>::result, X> || Mistaken<typename Signature<Layer>::result>);

template <class X, class Layer>
constexpr X run_layer(Scope p, X x, Layer layer) {
  return layer(x, params<typename Signature<Layer>::weights>(p));
}

}  // namespace detail

/// Applies `kCount` layers whose parameters are under `p / 0`, `p / 1`, ... Each layer is a function or
/// lambda
/// `(X x, Weights w) -> X`, where `Weights` is a parameter struct or a `Scope`. Several kinds take turns.
template <int kCount, SoundTensor X, class... Kinds>
  requires(kCount > 0 && kCount % sizeof...(Kinds) == 0 && (detail::Preserves<Kinds, X> && ...))
constexpr X layers(Scope p, X x, Kinds... kinds) {
  constexpr int kStride = sizeof...(Kinds);
  constexpr int kPasses = kCount / kStride;
  detail::Builder& builder = *p.builder;
  int index = 0;
  if (builder.in_loop) {  // Graphs hold one level of loops.
    while (index < kCount) ((x = detail::run_layer(p / index++, x, kinds)), ...);
    return x;
  }
  const ir::Attributes loop{.count = kPasses, .loop = builder.loops++};
  const X carry = detail::apply<X>(ir::Op::kCarry, loop, x);
  builder.in_loop = true;
  builder.repeats = kPasses;
  x = carry;
  ((x = detail::run_layer(
        p.child({.index = index++, .stride = kStride, .loop = loop.loop, .instances = kPasses}), x, kinds)),
   ...);
  builder.in_loop = false;
  builder.repeats = 1;
  return detail::apply<X>(ir::Op::kRepeat, loop, carry, x);
}

template <int kCount, SoundTensor Input, class Layer, class Takes = typename detail::Signature<Layer>::input,
          class Returns = typename detail::Signature<Layer>::result>
  requires(!detail::Preserves<Layer, Input>)
TENON_RULE("a layer in a loop must take and return the axes of the loop's input") constexpr Mistake layers(
    Scope, Input, Layer) {
  return {};
}

template <int kCount, SoundTensor Input, class... Kinds>
TENON_RULE("the count must be a positive multiple of the number of kinds, and each kind must keep the input's axes")
constexpr Mistake layers(Scope, Input, Kinds...) {
  return {};
}

template <int kCount, Mistaken X, class... Kinds>
constexpr Mistake layers(Scope /*p*/, X /*absorbed*/, Kinds... /*kinds*/) {
  return {};
}

}  // namespace tenon
