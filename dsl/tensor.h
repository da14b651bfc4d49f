// Typed handles to the nodes of a graph under construction, and the way that operations report mistakes.
//
// Each operation has an overload for operands that fit, and one for each rule that is marked TENON_RULE.
// Calling the latter is an error at the caller's own line, which prints the operands' types and the rule.
// It returns a `Mistake`, which every operation absorbs, so that no second error follows.
#pragma once

#include <type_traits>

#include "dsl/axes.h"
#include "dsl/graph.h"
#include "dsl/list.h"

#define TENON_RULE(rule) __attribute__((unavailable(rule)))

#define TENON_ABSORBS_MISTAKES(operation)             \
  template <class..., class... Operands>              \
    requires(::tenon::Mistaken<Operands> || ...)      \
  constexpr ::tenon::Mistake operation(Operands...) { \
    return {};                                        \
  }

namespace tenon {
namespace detail {

struct Builder {
  List<ir::Node> nodes;
  List<ir::Path> paths;
  List<double> numbers;
  int loops = 0;
  int repeats = 1;  ///< Passes of the loop that is being written.
  bool in_loop = false;
  bool mistaken = false;  ///< An output follows from a mistake, which has been reported already.
};

/// A node of any shape. One that follows from a mistake has no builder.
struct Handle {
  Builder* builder = nullptr;
  int id = ir::kNone;
};

template <class... A>
inline constexpr bool kHasMistake = (std::is_same_v<A, mistake> || ...);

}  // namespace detail

/// A value with the given axes: at most one token axis, which comes first, then up to four feature axes.
template <class... Axes>
struct Tensor : detail::Handle {
  static constexpr const ir::Shape& shape = detail::kShape<Axes...>;
  static constexpr bool is_mistake = detail::kHasMistake<Axes...>;

  constexpr Tensor() = default;
  constexpr explicit Tensor(detail::Handle handle) : Handle(handle) {}

  // NOLINTBEGIN(google-explicit-constructor): these catch implicit conversions.
  template <class... Got>
    requires(!detail::kHasMistake<Axes..., Got...>)
  TENON_RULE("this value's axes (Got) must be the ones that its place asks for (Axes)") constexpr Tensor(
      Tensor<Got...>) {}

  template <class... Got>
    requires detail::kHasMistake<Axes..., Got...>
  constexpr Tensor(Tensor<Got...> /*absorbed*/) {}
  // NOLINTEND(google-explicit-constructor)
};

using Mistake = Tensor<mistake, mistake>;

template <class X>
concept Mistaken = X::is_mistake;

template <class X>
concept Sound = !Mistaken<X>;

/// Any tensor, even one that follows from a mistake.
template <class X>
concept AnyTensor = requires { X::shape; };

template <class X>
concept SoundTensor = AnyTensor<X> && Sound<X>;

template <class X>
concept Number = std::is_arithmetic_v<X>;

namespace detail {

template <class... Inputs>
constexpr Handle append(Builder* builder, ir::Node node, Inputs... inputs) {
  if (builder == nullptr || ((inputs.builder == nullptr) || ...)) return {};
  [[maybe_unused]] int place = 0;
  ((node.inputs[place++] = inputs.id), ...);
  node.repeats = builder->repeats;
  builder->nodes.push_back(node);
  return {builder, static_cast<int>(builder->nodes.size()) - 1};
}

/// Appends a node without inputs.
template <class Result>
constexpr Result leaf(Builder* builder, ir::Node node) {
  node.shape = &Result::shape;
  return Result(append(builder, node));
}

/// Appends a node that reads `first` and `rest`.
template <class Result, class... Rest>
constexpr Result apply(ir::Op op, const ir::Attributes& attributes, Handle first, Rest... rest) {
  return Result(
      append(first.builder, {.op = op, .shape = &Result::shape, .attributes = attributes}, first, rest...));
}

// Axis algebra. The operator is never called: it joins packs inside decltype.
template <class... A>
struct Pack {
  using tensor = Tensor<A...>;
  template <class... B>
  Pack<A..., B...> operator+(Pack<B...>) const;
};

template <class X>
struct AxesOf;

template <class... A>
struct AxesOf<Tensor<A...>> {
  template <class Gone>
  using without = typename decltype((Pack<>{} + ... +
                                     std::conditional_t<std::is_same_v<A, Gone>, Pack<>, Pack<A>>{}))::tensor;

  template <class Old, class New>
  using replacing = Tensor<std::conditional_t<std::is_same_v<A, Old>, New, A>...>;

  template <class... More>
  using plus = Tensor<A..., More...>;
};

template <class Front, class... A>
struct SplitLast {};

template <class... Front, class Last>
struct SplitLast<Pack<Front...>, Last> {
  using front = Tensor<Front...>;
  using last = Last;
};

template <class... Front, class Next, class Second, class... Rest>
struct SplitLast<Pack<Front...>, Next, Second, Rest...> : SplitLast<Pack<Front..., Next>, Second, Rest...> {};

template <class X>
struct Ends {};

template <class... A>
struct Ends<Tensor<A...>> : SplitLast<Pack<>, A...> {};

}  // namespace detail

/// The last axis of the tensor type `X`.
template <class X>
using LastAxis = typename detail::Ends<X>::last;

/// `X` with its last axis replaced by any number of others.
template <class X, class... New>
using WithLastAxis = typename detail::AxesOf<typename detail::Ends<X>::front>::template plus<New...>;

/// A sound tensor whose last axis is a feature axis.
template <class X>
concept HasFeatures = SoundTensor<X> && (X::shape.rank > 0);

/// Gives `x` a name in generated code and in `tenon explain`.
template <AnyTensor X>
constexpr X named(const char* name, X x) {
  if (x.builder == nullptr) return x;
  ir::Node& node = x.builder->nodes[x.id];
  if (node.op != ir::Op::kInput && node.op != ir::Op::kTap) node.label = name;  // Callers know those by name.
  return x;
}

/// Makes `x` observable under `name`. It costs nothing unless the model is generated with taps.
template <AnyTensor X>
constexpr X tap(const char* name, X x) {
  return X(detail::append(x.builder, {.op = ir::Op::kTap, .shape = &X::shape, .label = name}, x));
}

}  // namespace tenon
