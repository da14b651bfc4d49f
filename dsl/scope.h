// Dotted names, and the values that enter a graph: inputs, parameters and constants.
#pragma once

#include "dsl/tensor.h"

namespace tenon {

/// A place in the checkpoint's tree of names: `p / "model.layers" / 3` is `model.layers.3`.
struct Scope : detail::Origin {
  int path = ir::kNone;

  /// An empty word stays in place, which serves optional prefixes.
  constexpr Scope operator/(const char* word) const { return *word == '\0' ? *this : child({.word = word}); }
  constexpr Scope operator/(int index) const { return child({.index = index}); }

  /// The hash is a polynomial over the parts between dots, and a number is its own hash. So every spelling of
  /// a name agrees, and the names of a loop's passes lie at even steps.
  [[nodiscard]] constexpr Scope child(ir::Path step) const {
    constexpr std::uint64_t kPartFactor = 0x9e3779b97f4a7c15;
    constexpr std::uint64_t kLetterFactor = 0x100000001b3;
    step.parent = path;
    step.hash = 1;
    if (path != ir::kNone) {
      const ir::Path& parent = builder->paths[path];
      step.hash = parent.hash;
      step.hash_step = parent.hash_step;
      step.instances *= parent.instances;
    }
    std::uint64_t part = step.index;
    for (const char* letter = step.word != nullptr ? step.word : "";; ++letter) {
      if (*letter > '9' || (*letter < '0' && *letter != '.' && *letter != '\0')) {
        part = ((part * kLetterFactor) + *letter) * kLetterFactor;
      } else if (*letter >= '0') {
        part = (part * 10) + (*letter - '0');
      } else {
        step.hash = (step.hash * kPartFactor) + part;
        step.hash_step = (step.hash_step * kPartFactor) + step.stride;
        part = 0;
        if (*letter == '\0') break;
      }
    }
    builder->paths.grow() = step;
    return {*this, static_cast<int>(builder->paths.size()) - 1};
  }
};

/// -> [T] ids, which the caller passes under `name`.
template <TokenAxis T>
constexpr Tokens<T> tokens(Scope p, const char* name = "input_ids", int line = __builtin_LINE()) {
  return {detail::leaf<Tensor<T>>(p, {.op = ir::Op::kTokens, .label = name, .line = line})};
}

template <class Axis>
  requires(!TokenAxis<Axis>)
TENON_RULE("ids lie along a token axis, such as seq<N>")
constexpr auto tokens(Scope, const char* = "") {
  return Mistake{};
}

/// -> [Axes...] floats, which the caller passes under `name`.
template <class... Axes>
  requires detail::WellFormed<Axes...>
constexpr Tensor<Axes...> input(Scope p, const char* name, int line = __builtin_LINE()) {
  return detail::leaf<Tensor<Axes...>>(p, {.op = ir::Op::kInput, .label = name, .line = line});
}

template <class... Axes>
  requires(!detail::WellFormed<Axes...>)
TENON_RULE("a token axis comes first, and at most four feature axes follow")
constexpr auto input(Scope, const char*) {
  return Mistake{};
}

/// Returns `x` to the caller under `name`. A declaration with one output can simply return it.
template <AnyTensor X>
constexpr void output(Scope p, const char* name, X x, int line = __builtin_LINE()) {
  if (x.builder == nullptr) (x.rejected ? p.builder->rejected : p.builder->unassigned) = true;
  p.builder->last_output =
      detail::append(x, {.op = ir::Op::kOutput, .shape = &X::shape, .label = name, .line = line}, x).id;
}

/// -> [Axes...], the checkpoint's tensor named by `p`.
template <class... Axes>
  requires detail::OnlyFeatures<Axes...>
constexpr Tensor<Axes...> parameter(Scope p) {
  return detail::leaf<Tensor<Axes...>>(p, {.op = ir::Op::kParameter, .path = p.path});
}

/// The same, kept at `precision` whatever the rest of the model uses. Arithmetic on it gives a new matrix.
template <class... Axes>
  requires detail::OnlyFeatures<Axes...>
constexpr Tensor<Axes...> parameter(Scope p, Precision precision) {
  return detail::leaf<Tensor<Axes...>>(p,
                                       {.op = ir::Op::kParameter,
                                        .path = p.path,
                                        .attributes = {.overrides_precision = true, .precision = precision}});
}

/// -> [T, Axes...], with a row in the checkpoint for each position up to T's bound. If no input has the axis
/// T, it always has that many tokens: they are learned queries, or a learned prefix.
template <TokenAxis T, class... Axes, std::same_as<Precision>... Kept>
  requires detail::LearnedTokens<T, Axes...>
constexpr Tensor<T, Axes...> parameter(Scope p, Kept... precision) {
  const auto table = parameter<positions<T::extent>, Axes...>(p, precision...);
  const auto row =
      detail::leaf<Tensor<T>>(p, {.op = ir::Op::kPosition, .attributes = {.fn = ir::Fn::kLearnedToken}});
  return detail::apply<Tensor<T, Axes...>>(ir::Op::kGather, {}, table, row);
}

template <class... Axes>
  requires(!detail::OnlyFeatures<Axes...> && !detail::LearnedTokens<Axes...>)
TENON_RULE("a parameter has at most four axes, and only the first may be a token axis")
constexpr auto parameter(Scope, Precision = {}) {
  return Mistake{};
}

/// Lets the checkpoint hold tensors at or under `p` that the model does not read.
constexpr void unused(Scope p) { detail::leaf<Tensor<>>(p, {.op = ir::Op::kUnused, .path = p.path}); }

/// -> [Axes...], written out in row-major order.
template <class... Axes, std::size_t kCount>
  requires(detail::OnlyFeatures<Axes...> && kCount == Tensor<Axes...>::shape.width())
constexpr Tensor<Axes...> constant(Scope p, const double (&values)[kCount]) {
  const int begin = static_cast<int>(p.builder->numbers.size());
  for (const double value : values) p.builder->numbers.grow() = value;
  return detail::leaf<Tensor<Axes...>>(
      p, {.op = ir::Op::kConstant, .path = p.path, .attributes = {.begin = begin}});
}

template <class... Axes, std::size_t kCount>
  requires(!detail::OnlyFeatures<Axes...> || kCount != Tensor<Axes...>::shape.width())
TENON_RULE("a constant has at most four axes, all of features, and exactly one number for each element")
constexpr auto constant(Scope, const double (&)[kCount]) {
  return Mistake{};
}

/// -> [A]: 0, 1, 2, ... `near` is any tensor or scope of the same model.
template <FeatureAxis A>
constexpr Tensor<A> iota(detail::Origin near) {
  return detail::leaf<Tensor<A>>(near, {.op = ir::Op::kIota});
}

template <class Axis>
  requires(!FeatureAxis<Axis>)
TENON_RULE("`iota` counts along a feature axis; `position` counts tokens")
constexpr auto iota(detail::Origin) {
  return Mistake{};
}

/// [T, ...] -> [T]: each token's position, from 0.
template <TokenAxis T, class... Features>
constexpr Tensor<T> position(Tensor<T, Features...> x) {
  return detail::leaf<Tensor<T>>(x, {.op = ir::Op::kPosition, .attributes = {.fn = ir::Fn::kToken}});
}

template <Sound Input>
TENON_RULE("the input must have a token axis")
constexpr auto position(Input) {
  return Mistake{};
}

/// [F] -> [T, F]: position times frequency, in radians. It keeps its accuracy on endless streams.
template <TokenAxis T, FeatureAxis F>
constexpr Tensor<T, F> angle(Tensor<F> frequencies) {
  return detail::apply<Tensor<T, F>>(ir::Op::kAngle, {}, frequencies);
}

template <class Axis, Sound Frequencies>
TENON_RULE("angles need a token axis, and frequencies along one feature axis")
constexpr auto angle(Frequencies) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(angle)

}  // namespace tenon
