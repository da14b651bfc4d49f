#pragma once

#include <algorithm>

#include "host/mapping.h"
#include "runtime/decoding/decoding.h"

namespace tenon::host {

/// A decoding engine that owns its memory.
class Engine : public tenon_engine {
 public:
  /// A step feeds about one chunk, so that a caller who wants to stop need not wait for a whole prompt.
  Engine(const tenon_decoder& model, const tenon_instance& runs_on, int logit_rows)
      : tenon_engine{model, &runs_on, logit_rows, std::max(model.chunk, 2 * logit_rows), nullptr, 0},
        memory_(tenon_engine_bytes(&model, rows, budget), Pages::small) {
    memory = memory_.data();
    bytes = memory_.size();
  }

 private:
  Mapping memory_;
};

}  // namespace tenon::host
