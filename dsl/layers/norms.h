#pragma once

#include "dsl/elementwise.h"
#include "dsl/reduce.h"
#include "dsl/scope.h"

namespace tenon {

template <FeatureAxis D>
struct Gain {
  Tensor<D> weight;
  constexpr explicit Gain(Scope p) : weight(parameter<D>(p / "weight")) {}
};

template <FeatureAxis D>
struct GainAndBias {
  Tensor<D> weight;
  Tensor<D> bias;
  constexpr explicit GainAndBias(Scope p) : GainAndBias(p / "weight", p / "bias") {}
  constexpr GainAndBias(Scope weight_name, Scope bias_name)
      : weight(parameter<D>(weight_name)), bias(parameter<D>(bias_name)) {}
};

/// PyTorch's BatchNorm1d, after `eval()`.
template <FeatureAxis D>
struct BatchNorm {
  GainAndBias<D> affine;
  Tensor<D> running_mean;
  Tensor<D> running_var;

  constexpr explicit BatchNorm(Scope p)
      : affine(p),
        running_mean(parameter<D>(p / "running_mean")),
        running_var(parameter<D>(p / "running_var")) {
    unused(p / "num_batches_tracked");
  }
};

template <AnyTensor X>
constexpr auto rsqrt(X x) {
  return 1 / sqrt(x);
}

/// [.., D] -> [.., D]. Scales each row to unit root mean square.
template <HasFeatures X>
constexpr X rms_norm(X x, Gain<LastAxis<X>> gain, double epsilon = 1e-5) {
  return x * named("inverse_rms", rsqrt(mean<LastAxis<X>>(x * x) + epsilon)) * gain.weight;
}

/// [.., D] -> [.., D]. Shifts and scales each row to zero mean and unit variance.
template <HasFeatures X>
constexpr X layer_norm(X x, GainAndBias<LastAxis<X>> w, double epsilon = 1e-5) {
  using D = LastAxis<X>;
  const X centred = named("centred", x - named("mean", mean<D>(x)));
  return centred * named("inverse_deviation", rsqrt(mean<D>(centred * centred) + epsilon)) * w.weight +
         w.bias;
}

/// [.., D] -> [.., D]. Shifts and scales each feature by its statistics from training.
template <HasFeatures X>
constexpr X batch_norm(X x, BatchNorm<LastAxis<X>> w, double epsilon = 1e-5) {
  return (x - w.running_mean) * named("scale", rsqrt(w.running_var + epsilon) * w.affine.weight) +
         w.affine.bias;
}

template <Sound Input, Sound Weight>
TENON_RULE("the weight must be a Gain over the input's last axis")
constexpr auto rms_norm(Input, Weight, double = 0) {
  return Mistake{};
}

template <Sound Input, Sound Weight>
TENON_RULE("the weight must be a GainAndBias over the input's last axis")
constexpr auto layer_norm(Input, Weight, double = 0) {
  return Mistake{};
}

template <Sound Input, Sound Weight>
TENON_RULE("the weight must be a BatchNorm over the input's last axis")
constexpr auto batch_norm(Input, Weight, double = 0) {
  return Mistake{};
}
TENON_ABSORBS_MISTAKES(batch_norm)
TENON_ABSORBS_MISTAKES(rms_norm)
TENON_ABSORBS_MISTAKES(layer_norm)

}  // namespace tenon
