// Layers as a loop: 32 of them cost the same source and compile time as 2.
#pragma once

#include <utility>

#include "dsl/params.h"
#include "dsl/retrace.h"
#include "dsl/scope.h"
#include "dsl/tensor.h"

namespace tenon {
namespace detail {

/// A layer's second argument: a scope that turns into whichever parameters the layer asks for.
struct LayerScope : Scope {
  template <class Weights>
  constexpr operator Weights() const {  // NOLINT(google-explicit-constructor)
    return params<Weights>(*this);
  }
};

/// The type of a layer's first argument, or `Given` if it takes any.
template <class Layer, class Given>
struct FirstArgument {
  using type = Given;
};

template <class Y, class X, class W, class Given>
struct FirstArgument<Y (*)(X, W), Given> : std::remove_cvref<X> {};

template <class Lambda, class Y, class X, class W, class Given>
struct FirstArgument<Y (Lambda::*)(X, W) const, Given> : std::remove_cvref<X> {};

template <class Layer, class Given>
  requires requires { &Layer::operator(); }
struct FirstArgument<Layer, Given> : FirstArgument<decltype(&Layer::operator()), Given> {};

template <class Layer, class Given>
using Takes = FirstArgument<Layer, Given>::type;

template <class Layer, class Given>
using Returns = decltype(std::declval<Layer>()(Takes<Layer, Given>{}, LayerScope{}));

template <class X, class... Kinds>
concept AllTake = (std::is_same_v<Takes<Kinds, X>, X> && ...);

/// A function can keep none, since constant evaluation changes no global.
template <class Layer>
concept MayKeepState = std::is_class_v<Layer> && !std::is_empty_v<Layer>;

template <class X, class Returned>
inline constexpr bool kAllReturn = false;

template <class X, class... Returned>
inline constexpr bool kAllReturn<X, Pack<Returned...>> = AllAre<X, Returned...>;

}  // namespace detail

/// Applies `kCount` layers whose parameters are under `p / kFirst`, `p / (kFirst + 1)`, ... Each is a
/// function or lambda `(X x, Weights w) -> X`, where `Weights` is a parameter struct or a `Scope`. Several
/// kinds take turns.
template <int kCount, int kFirst = 0, SoundTensor X, class... Kinds>
  requires(kCount > 0 && kCount % sizeof...(Kinds) == 0 && detail::AllTake<X, Kinds...>)
constexpr auto layers(Scope p, X x, Kinds... kinds) -> detail::IfReturns<X, X, detail::Returns<Kinds, X>...> {
  constexpr int kStride = sizeof...(Kinds);
  constexpr int kPasses = kCount / kStride;
  detail::Builder& builder = *p.builder;
  if (builder.in_loop) {  // Graphs hold one level of loops.
    int index = kFirst;
    while (index < kFirst + kCount) ((x = kinds(x, detail::LayerScope{p / index++})), ...);
    return x;
  }
  const ir::Attributes loop{.count = kPasses, .loop = builder.loops++};
  const X carry = detail::apply<X>(ir::Op::kCarry, loop, x);
  builder.in_loop = true;
  builder.repeats = kPasses;
  const auto trace = [&] {
    ir::Path step{.index = kFirst, .stride = kStride, .loop = loop.loop, .instances = kPasses};
    X y = carry;
    ((y = kinds(y, detail::LayerScope{p.child(step)}), ++step.index), ...);
    return y;
  };
  const detail::Mark begin(builder);
  x = trace();
  if constexpr ((detail::MayKeepState<Kinds> || ...)) {
    builder.has_capturing_layer = true;
    const detail::TracedPass first{begin, x.id, detail::Mark(builder)};
    if (builder.compares_passes && !first.recurs(builder, trace, kPasses))
      builder.varying_layer = begin.paths;
  }
  builder.in_loop = false;
  builder.repeats = 1;
  return detail::apply<X>(ir::Op::kRepeat, loop, carry, x);
}

template <int kCount, int kFirst = 0, SoundTensor Input, class... Kinds,
          class Takes = detail::Pack<detail::Takes<Kinds, Input>...>,
          class Returns = detail::Pack<detail::Returns<Kinds, Input>...>>
  requires(!detail::AllTake<Input, Kinds...> || !detail::kAllReturn<Input, Returns>)
TENON_RULE("a layer in a loop must take and return the axes of the loop's input")
constexpr auto layers(Scope, Input, Kinds...) {
  return Mistake{};
}

template <int kCount, int kFirst = 0, Sound Input>
TENON_RULE("each layer must be a function of (x, weights), and the count a positive multiple of the number of kinds")
constexpr auto layers(Scope, Input, ...) {
  return Mistake{};
}

template <int kCount, int kFirst = 0, Mistaken X, class... Kinds>
constexpr Mistake layers(Scope /*p*/, X /*absorbed*/, Kinds... /*kinds*/) {
  return {};
}

}  // namespace tenon
