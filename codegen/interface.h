// The functions of a generated model as its callers see them.
#pragma once

#include <vector>

#include "codegen/plan.h"

namespace tenon::codegen {

/// The arguments of `run`, `encode` or `step`, in order: inputs, the length of each of their axes, outputs.
struct Entry {
  std::vector<int> inputs;
  std::vector<Axis> axes;
  std::vector<int> outputs;

  [[nodiscard]] std::vector<int> ports() const {
    std::vector<int> all = inputs;
    all.append_range(outputs);
    return all;
  }
};

struct Interface {
  bool has_whole = false;  ///< `run` for an encoder; `encode` for a decoder that has something to encode.
  bool prepares = false;   ///< A decoder has work to do once that needs no input. `init` and `reset` do it.
  bool has_step = false;
  bool generates = false;  ///< Whether `step` takes ids and gives one logit for each id.
  Entry whole;
  Entry step;
};

Interface interface_of(const Plan& plan);

}  // namespace tenon::codegen
