// Elementwise unless a shape is given.
#pragma once

#include <numbers>

#include "dsl/elementwise.h"
#include "dsl/reduce.h"

namespace tenon {

constexpr auto relu(AnyTensor auto x) { return max(x, 0); }

constexpr auto sigmoid(AnyTensor auto x) { return 1 / (1 + exp(-x)); }

constexpr auto silu(AnyTensor auto x) { return x / (1 + exp(-x)); }

constexpr auto gelu(AnyTensor auto x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); }

/// The tanh approximation of GELU, written with (1 + tanh u) / 2 = sigmoid 2u.
constexpr auto gelu_tanh(AnyTensor auto x) {
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x / (1 + exp(x * (-kSlope - kSlope * 0.044715 * (x * x))));
}

/// For declarations whose activation is a constant of their configuration.
enum class Activation : std::uint8_t { relu, silu, gelu, gelu_tanh };

template <Activation kWhich>
constexpr auto activate(AnyTensor auto x) {
  switch (kWhich) {
    case Activation::relu: return relu(x);
    case Activation::silu: return silu(x);
    case Activation::gelu: return gelu(x);
    default: return gelu_tanh(x);
  }
}

/// [.., A] -> [.., A].
template <HasFeatures X>
constexpr X softmax(X x) {
  const X growth = named("growth", exp(x - named("peak", maximum<LastAxis<X>>(x))));
  return growth / named("total", sum<LastAxis<X>>(growth));
}

template <Sound Input>
  requires(!HasFeatures<Input>)
TENON_RULE("the input must end in a feature axis; `attention` is the softmax over tokens")
constexpr auto softmax(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(softmax)

/// [.., A] -> [.., A]. It stays finite where `log(softmax(x))` would not.
template <HasFeatures X>
constexpr X log_softmax(X x) {
  const X shifted = named("shifted", x - named("peak", maximum<LastAxis<X>>(x)));
  return shifted - log(named("total", sum<LastAxis<X>>(exp(shifted))));
}

template <Sound Input>
  requires(!HasFeatures<Input>)
TENON_RULE("the input must end in a feature axis")
constexpr auto log_softmax(Input) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(log_softmax)

}  // namespace tenon
