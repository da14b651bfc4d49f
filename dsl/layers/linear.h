// Linear maps and embeddings, under PyTorch's names and layouts.
#pragma once

#include "dsl/elementwise.h"
#include "dsl/reduce.h"
#include "dsl/reshape.h"
#include "dsl/scope.h"
#include "dsl/sequence.h"

namespace tenon {

/// How a checkpoint stores a layer. Types cannot see into a file, so the declaration says.
enum class Stored : std::uint8_t { plain, with_bias, transposed };

inline constexpr Stored with_bias = Stored::with_bias;
inline constexpr Stored without_bias = Stored::plain;

/// The file holds [In, Out], where PyTorch's `Linear` has [Out, In].
inline constexpr Stored transposed = Stored::transposed;

constexpr Stored bias_if(bool present) { return present ? with_bias : Stored::plain; }

namespace detail {

template <auto kWanted, auto... kOptions>
inline constexpr bool kHasOption = [] {
  [[maybe_unused]] const auto matches = []<class Option>(Option option) {
    if constexpr (std::is_same_v<Option, std::remove_const_t<decltype(kWanted)>>) return option == kWanted;
    return false;
  };
  return (matches(kOptions) || ...);
}();

template <class Option>
concept MatrixOption = std::is_same_v<Option, Stored> || std::is_same_v<Option, Precision>;

template <class Rows, class Columns>
constexpr auto matrix(Scope p) {
  return parameter<Rows, Columns>(p);
}

template <class Rows, class Columns, class Option, class... Rest>
constexpr auto matrix(Scope p, Option option, Rest... rest) {
  if constexpr (std::is_same_v<Option, Precision>) {
    return parameter<Rows, Columns>(p, option);
  } else {
    return matrix<Rows, Columns>(p, rest...);
  }
}

}  // namespace detail

/// A table with a row for each token. An option may be a `Precision` for this table alone.
template <FeatureAxis Rows, FeatureAxis D, Precision... kPrecision>
struct Embedding {
  Tensor<Rows, D> weight;

  constexpr explicit Embedding(Scope p) : weight(parameter<Rows, D>(p / "weight", kPrecision...)) {}

  /// ids [T] -> [T, D].
  template <TokenAxis T>
  constexpr Tensor<T, D> operator()(Tokens<T> ids) const {
    return gather(weight, ids);
  }

  template <Sound Input, class Table = Embedding>
  TENON_MEMBER_RULE(
      "an Embedding reads token ids, which `tokens` gives; floats go through `linear` or `gather`")
  constexpr auto operator()(Input) const {
    return Mistake{};
  }

  constexpr Mistake operator()(Mistaken auto /*absorbed*/) const { return {}; }
};

/// Options are `with_bias`, `transposed` and a `Precision` for this matrix alone.
template <FeatureAxis In, FeatureAxis Out, detail::MatrixOption auto... kOptions>
struct Linear {
  static constexpr bool has_bias = detail::kHasOption<with_bias, kOptions...>;

  Tensor<Out, In> weight;
  Tensor<Out> bias;

  constexpr explicit Linear(Scope p) : Linear(p / "weight", p / "bias") {}

  constexpr Linear(Scope weight_name, Scope bias_name) {
    if constexpr (detail::kHasOption<transposed, kOptions...>) {
      weight = transpose(detail::matrix<In, Out>(weight_name, kOptions...));
    } else {
      weight = detail::matrix<Out, In>(weight_name, kOptions...);
    }
    if constexpr (has_bias) bias = parameter<Out>(bias_name);
  }

  constexpr Linear(Tensor<Out, In> matrix, Tensor<Out> offsets) : weight(matrix), bias(offsets) {}

  /// The map that gives only the outputs from `kBegin` on: one part of a fused projection.
  template <FeatureAxis Part, int kBegin>
    requires(kBegin >= 0 && kBegin + Part::extent <= Out::extent)
  [[nodiscard]] constexpr Linear<In, Part, kOptions...> outputs() const {
    return {slice<Part, kBegin, Out>(weight), slice<Part, kBegin>(bias)};
  }

  template <FeatureAxis Part, int kBegin, class Whole = Out>
    requires(kBegin<0 || kBegin + Part::extent> Out::extent)
  TENON_MEMBER_RULE("the part must lie inside the layer's output axis")
  constexpr auto outputs() const {
    return Mistake{};
  }
};

/// [.., In] -> [.., Out].
template <HasFeatures X, FeatureAxis Out, auto... kOptions>
constexpr auto linear(X x, Linear<LastAxis<X>, Out, kOptions...> w) {
  using Result = WithLastAxis<X, Out>;
  const auto product = detail::apply<Result>(ir::Op::kContract, {}, x, w.weight);
  if constexpr (decltype(w)::has_bias) {
    return product + w.bias;
  } else {
    return product;
  }
}

/// [.., D] -> [.., Rows]: a head that is tied to an embedding.
template <HasFeatures X, FeatureAxis Rows, Precision... kPrecision>
constexpr auto linear(X x, Embedding<Rows, LastAxis<X>, kPrecision...> tied) {
  return contract(x, tied.weight);
}

template <HasFeatures Input, class Rows, class Width, Precision... kPrecision>
  requires(!std::is_same_v<LastAxis<Input>, Width>)
TENON_RULE("a tied head needs an input whose last axis is the embedding's width")
constexpr auto linear(Input, Embedding<Rows, Width, kPrecision...>) {
  return Mistake{};
}

template <Sound Input, Sound Weight>
TENON_RULE("the weight must be a Linear<In, Out> whose In is the input's last axis")
constexpr auto linear(Input, Weight) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(linear)

/// [T, D] -> [T, D]: a map along the tokens, as in an MLP-Mixer. The sequence must fill its bound.
template <TokenAxis T, FeatureAxis D, auto... kOptions>
constexpr Tensor<T, D> mix_tokens(Tensor<T, D> x,
                                  Linear<positions<T::extent>, positions<T::extent>, kOptions...> w,
                                  int line = __builtin_LINE()) {
  return gather(transpose(linear(transpose(stack_tokens(x, line)), w)), position(x));
}

template <Sound Input, Sound Weight>
TENON_RULE("the input must be [tokens, features], and the weight a Linear<positions<N>, positions<N>> for N tokens")
constexpr auto mix_tokens(Input, Weight) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(mix_tokens)

}  // namespace tenon
