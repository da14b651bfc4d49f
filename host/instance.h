#pragma once

#include <filesystem>

#include "host/mapping.h"
#include "host/thread_pool.h"
#include "runtime/tenon.h"

namespace tenon::host {

/// Owns all that a generated model runs on: its mapped weights, its state and scratch, and its threads.
/// Pass it to the model's `init` before anything else.
class Instance : public tenon_instance {
 public:
  Instance(const tenon_needs& needs, const std::filesystem::path& image,
           int thread_count = available_threads())
      : tenon_instance{},
        weights_(image),
        state_(needs.state_bytes),
        scratch_(tenon_scratch_bytes(needs, thread_count)),
        pool_(thread_count) {
    static_cast<tenon_instance&>(*this) = {weights_.data(), weights_.size(), state_.data(), state_.size(),
                                           scratch_.data(), scratch_.size(), pool_.hook(),  {}};
  }

 private:
  Mapping weights_;
  Mapping state_;
  Mapping scratch_;
  ThreadPool pool_;
};

}  // namespace tenon::host
