// Dotted names, and the values that enter a graph: inputs, parameters and constants.
#pragma once

#include "dsl/tensor.h"

namespace tenon {

/// A place in the checkpoint's tree of names: `p / "model.layers" / 3` is `model.layers.3`.
struct Scope {
  detail::Builder* builder = nullptr;
  int path = ir::kNone;

  /// An empty word stays in place, which serves optional prefixes.
  constexpr Scope operator/(const char* word) const { return *word == '\0' ? *this : child({.word = word}); }
  constexpr Scope operator/(int index) const { return child({.index = index}); }

  [[nodiscard]] constexpr Scope child(ir::Path step) const {
    constexpr std::uint64_t kFnvPrime = 0x100000001b3;
    const auto mix = [&](auto value) {
      step.hash = (step.hash ^ static_cast<std::uint64_t>(value)) * kFnvPrime;
    };
    step.parent = path;
    if (path != ir::kNone) {
      step.hash = builder->paths[path].hash;
      step.instances *= builder->paths[path].instances;
    }
    mix('.');
    if (step.word != nullptr) {
      for (const char* letter = step.word; *letter != '\0'; ++letter) mix(*letter);
    } else {
      int place = 1;
      while (place <= step.index / 10) place *= 10;
      for (; place > 0; place /= 10) mix('0' + (step.index / place % 10));
    }
    builder->paths.push_back(step);
    return {builder, static_cast<int>(builder->paths.size()) - 1};
  }
};

/// Token ids. Only a table can read them.
template <TokenAxis T>
struct Tokens : detail::Handle {};

/// -> [T] ids, which the caller passes under `name`.
template <TokenAxis T>
constexpr Tokens<T> tokens(Scope p, const char* name = "input_ids", int line = __builtin_LINE()) {
  return {detail::leaf<Tensor<T>>(p.builder, {.op = ir::Op::kTokens, .label = name, .line = line})};
}

/// -> [Axes...] floats, which the caller passes under `name`.
template <class... Axes>
constexpr Tensor<Axes...> input(Scope p, const char* name, int line = __builtin_LINE()) {
  return detail::leaf<Tensor<Axes...>>(p.builder, {.op = ir::Op::kInput, .label = name, .line = line});
}

/// Returns `x` to the caller under `name`. A declaration with one output can simply return it.
template <AnyTensor X>
constexpr void output(Scope p, const char* name, X x, int line = __builtin_LINE()) {
  p.builder->mistaken = p.builder->mistaken || x.builder == nullptr;
  detail::append(x.builder, {.op = ir::Op::kOutput, .shape = &X::shape, .label = name, .line = line}, x);
}

/// -> [Axes...], the checkpoint's tensor named by `p`.
template <FeatureAxis... Axes>
constexpr Tensor<Axes...> parameter(Scope p) {
  return detail::leaf<Tensor<Axes...>>(p.builder, {.op = ir::Op::kParameter, .path = p.path});
}

/// The same, kept at `precision` whatever the rest of the model uses.
template <FeatureAxis... Axes>
constexpr Tensor<Axes...> parameter(Scope p, Precision precision) {
  return detail::leaf<Tensor<Axes...>>(p.builder,
                                       {.op = ir::Op::kParameter,
                                        .path = p.path,
                                        .attributes = {.overrides_precision = true, .precision = precision}});
}

/// Lets the checkpoint hold tensors at or under `p` that the model does not read.
constexpr void unused(Scope p) { detail::leaf<Tensor<>>(p.builder, {.op = ir::Op::kUnused, .path = p.path}); }

/// -> [Axes...], written out in row-major order.
template <FeatureAxis... Axes, std::size_t kCount>
  requires(kCount == Tensor<Axes...>::shape.width())
constexpr Tensor<Axes...> constant(Scope p, const double (&values)[kCount]) {
  const int begin = static_cast<int>(p.builder->numbers.size());
  for (const double value : values) p.builder->numbers.push_back(value);
  return detail::leaf<Tensor<Axes...>>(
      p.builder, {.op = ir::Op::kConstant, .path = p.path, .attributes = {.begin = begin}});
}

template <FeatureAxis... Axes, std::size_t kCount>
  requires(kCount != Tensor<Axes...>::shape.width())
TENON_RULE("a constant needs exactly one number for each element") constexpr Mistake constant(
    Scope, const double (&)[kCount]) {
  return {};
}

/// -> [A]: 0, 1, 2, ... `near` is any tensor or scope of the same model.
template <FeatureAxis A>
constexpr Tensor<A> iota(auto near) {
  return detail::leaf<Tensor<A>>(near.builder, {.op = ir::Op::kIota});
}

/// [T, ...] -> [T]: each token's position, from 0.
template <TokenAxis T, class... Features>
constexpr Tensor<T> position(Tensor<T, Features...> x) {
  return detail::leaf<Tensor<T>>(x.builder, {.op = ir::Op::kPosition, .attributes = {.fn = ir::Fn::kToken}});
}

/// [F] -> [T, F]: position times frequency, in radians. It keeps its accuracy on endless streams.
template <TokenAxis T, FeatureAxis F>
constexpr Tensor<T, F> angle(Tensor<F> frequencies) {
  return detail::apply<Tensor<T, F>>(ir::Op::kAngle, {}, frequencies);
}

}  // namespace tenon
