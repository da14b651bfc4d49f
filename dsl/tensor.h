// Typed handles to the nodes of a graph under construction.
#pragma once

#include <type_traits>

#include "dsl/axes.h"
#include "dsl/graph.h"
#include "dsl/list.h"
#include "dsl/rule.h"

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
  int last_output = ir::kNone;
  int loops = 0;
  int repeats = 1;  ///< Passes of the loop that is being written.
  bool in_loop = false;
  bool has_capturing_layer = false;
  bool compares_passes = false;
  int varying_layer = ir::kNone;  ///< The path of a loop's first layer, if its passes would differ.
  bool rejected = false;          ///< An output follows from a mistake.
  bool unassigned = false;        ///< An output follows from a tensor that has no value.
};

/// The graph that a tensor or a scope belongs to. A tensor that has no value belongs to none.
struct Origin {
  Builder* builder = nullptr;
  bool rejected = false;  ///< It has none because of a mistake, which has been reported already.
};

/// A node of any shape.
struct Handle : Origin {
  int id = ir::kNone;
};

template <class... A>
inline constexpr bool kHasMistake = std::disjunction_v<std::is_same<A, mistake>...>;

}  // namespace detail

/// Token ids. Only a table can read them.
template <TokenAxis T>
struct Tokens : detail::Handle {};

/// A value with the given axes: at most one token axis, which comes first, then up to four feature axes.
template <class... Axes>
struct Tensor : detail::Handle {
  static constexpr const ir::Shape& shape = detail::kShape<Axes...>;
  static constexpr bool is_mistake = detail::kHasMistake<Axes...>;

  constexpr Tensor() { rejected = is_mistake; }
  constexpr explicit Tensor(const detail::Handle& handle) : Handle(handle) {}

  template <class T>
  // clang-format off
  TENON_MEMBER_RULE("ids are not numbers; `gather(iota<Vocabulary>(p), ids)` gives their values")
  constexpr explicit Tensor(Tokens<T>) : Handle{{.rejected = true}} {}
  // clang-format on

  // NOLINTBEGIN(google-explicit-constructor): these catch implicit conversions.
  template <class Got, class Wanted = Tensor>
    requires(!is_mistake && !Got::is_mistake)
  // clang-format off
  TENON_MEMBER_RULE("a value must have the axes of the variable, argument or result that it becomes")
  constexpr Tensor(Got) : Handle{{.rejected = true}} {}
  // clang-format on

  template <class... Got>
    requires detail::kHasMistake<Got...>
  constexpr Tensor(Tensor<Got...> /*absorbed*/) : Handle{{.rejected = true}} {}
  // NOLINTEND(google-explicit-constructor)

  // Not a conversion: one in each direction would make `?:` ambiguous.
  template <class... Got>
    requires is_mistake
  constexpr Tensor& operator=(Tensor<Got...> /*absorbed*/) {
    return *this;
  }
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

// In constant evaluation each call and each copied field costs steps, so this path has few of either.
template <class... Inputs>
constexpr Handle append(const Origin& near, ir::Node node, const Inputs&... inputs) {
  Builder* const builder = near.builder;
  if (builder == nullptr || ((inputs.builder == nullptr) || ...)) {
    return {{.rejected = (near.rejected || ... || inputs.rejected)}};
  }
  if constexpr (sizeof...(inputs) > 0) {
    const int ids[]{inputs.id..., ir::kNone, ir::kNone, ir::kNone};
    node.inputs = {ids[0], ids[1], ids[2], ids[3]};
  }
  node.repeats = builder->repeats;
  builder->nodes.grow() = node;
  return {near, static_cast<int>(builder->nodes.size()) - 1};
}

/// Appends a node without inputs.
template <class Result>
constexpr Result leaf(const Origin& near, ir::Node node) {
  node.shape = &Result::shape;
  return Result(append(near, node));
}

/// Appends a node that reads `first` and `rest`.
template <class Result, class... Rest>
constexpr Result apply(ir::Op op, const ir::Attributes& attributes, const Handle& first,
                       const Rest&... rest) {
  return Result(append(first, {.op = op, .shape = &Result::shape, .attributes = attributes}, first, rest...));
}

template <class Wanted, class... Returned>
concept AllAre = ((std::is_same_v<Returned, Wanted> || Mistaken<Returned>) && ...);

/// `Result`, if the user's functions return what is `Wanted`. They are first called in a return type, since a
/// mistake inside one would come with a long trail of notes if a constraint called it.
template <class Result, class Wanted, class... Returned>
using IfReturns = std::enable_if_t<AllAre<Wanted, Returned...>, Result>;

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
  using without =
      decltype((Pack<>{} + ... + std::conditional_t<std::is_same_v<A, Gone>, Pack<>, Pack<A>>{}))::tensor;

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
using LastAxis = detail::Ends<X>::last;

/// `X` with its last axis replaced by any number of others.
template <class X, class... New>
using WithLastAxis = detail::AxesOf<typename detail::Ends<X>::front>::template plus<New...>;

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
  return X(detail::append(x, {.op = ir::Op::kTap, .shape = &X::shape, .label = name}, x));
}

}  // namespace tenon
