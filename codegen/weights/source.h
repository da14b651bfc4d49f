#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "codegen/graph.h"

namespace tenon::codegen {

enum class Dtype : std::uint8_t { kF32, kF16, kBf16, kF64, kI32, kI64, kOther };

/// Where the values of parameters come from. Any thread may read.
class WeightSource {
 public:
  virtual ~WeightSource() = default;

  /// Throws unless the source holds exactly the graph's parameters. The other calls assume that it does.
  virtual void require_fit(const Graph& graph) const = 0;
  /// Differs between sources whose values do.
  [[nodiscard]] virtual std::string identity() const = 0;
  [[nodiscard]] virtual Dtype dtype(const std::string& name) const = 0;
  /// Reads `values.size()` elements, from the element `first` on.
  virtual void read(const std::string& name, const Shape& shape, std::int64_t first,
                    std::span<float> values) const = 0;
};

/// Seeded weights for any graph, scaled so that values keep their size from layer to layer.
class RandomWeights final : public WeightSource {
 public:
  explicit RandomWeights(std::uint32_t seed) : seed_(seed) {}

  void require_fit(const Graph& /*graph*/) const override {}
  [[nodiscard]] std::string identity() const override { return "seed " + std::to_string(seed_); }
  [[nodiscard]] Dtype dtype(const std::string& /*name*/) const override { return Dtype::kF32; }
  void read(const std::string& name, const Shape& shape, std::int64_t first,
            std::span<float> values) const override;

 private:
  std::uint32_t seed_;
};

}  // namespace tenon::codegen
