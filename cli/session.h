#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cli/flags.h"
#include "cli/library.h"
#include "cli/model.h"
#include "codegen/interface.h"
#include "codegen/interpreter.h"
#include "codegen/plan.h"
#include "host/instance.h"
#include "runtime/decoding/decoder.h"

namespace tenon::cli {

/// A model that is generated, compiled, packed and ready to run in this process.
class Session {
 public:
  Session(const Model& model, const ModelFlags& flags);

  [[nodiscard]] const codegen::Plan& plan() const { return plan_; }
  [[nodiscard]] const codegen::Interface& interface() const { return interface_; }
  [[nodiscard]] tenon_instance& instance() { return instance_; }
  /// For a model whose interface generates.
  [[nodiscard]] tenon_decoder description() const;

  /// Runs an encoder, or encodes for a decoder, which then starts from position 0.
  codegen::Arrays start(const codegen::Arrays& inputs);
  /// Feeds rows [first, first + count) of the streamed inputs, and appends every row of the outputs.
  void step(const codegen::Arrays& inputs, std::int64_t first, std::int32_t count, codegen::Arrays& outputs);
  /// Every output at every position, in steps of `chunk` tokens, or in one if it is 0.
  codegen::Arrays evaluate(const codegen::Arrays& inputs, int chunk = 0);

  /// The generated `step` itself, with its inputs and outputs in the interface's order.
  void step(const void* const* inputs, std::int32_t count, std::int32_t wanted, float* const* outputs);
  void step(const void* const* inputs, std::span<const tenon_feed> feeds, float* const* outputs);
  /// Copies the sequence into another state of the same size.
  void fork_into(void* state) const;
  /// Readies an instance on the same weights.
  [[nodiscard]] tenon_status init(const tenon_instance& instance) const;
  [[nodiscard]] std::vector<std::byte> save() const;
  [[nodiscard]] tenon_status restore(std::span<const std::byte> saved);

  /// The generated `run` or `encode`, for a caller that has checked the model's inputs and outputs.
  template <class Function>
  [[nodiscard]] Function* whole() const {
    return library_.function<Function>(interface_.has_step ? "model_encode" : "model_run");
  }

 private:
  using Call = tenon_status(const tenon_instance*);
  using Whole = tenon_status(const tenon_instance*, const void* const*, const std::int32_t*, float* const*);
  using Step = tenon_status(const tenon_instance*, const void* const*, const tenon_feed*, std::int32_t,
                            float* const*);

  codegen::Plan plan_;
  codegen::Interface interface_;
  Library library_;
  host::Instance instance_;
  Step* step_ = nullptr;
};

}  // namespace tenon::cli
