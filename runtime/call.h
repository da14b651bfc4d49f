// What stands between a generated function's arguments and its forward pass: every check, then the chunks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/image.h"
#include "runtime/layout.h"
#include "runtime/pass.h"
#include "runtime/tenon.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// The part of a step that one pass takes.
struct Chunk {
  Rows rows;
  Rows wanted;
  std::size_t fed;       ///< Rows that earlier chunks took.
  std::size_t returned;  ///< Rows that they gave.
};

/// Keeps the first fault that a check finds. Once there is one, nothing is read, run or changed.
class Call {
 public:
  Call(const tenon_instance* instance, const tenon_needs& needs)
      : instance_(instance), needs_(needs), status_(check_memory()) {}

  /// Checks the whole image and starts an empty sequence.
  tenon_status init() {
    if (ok()) require(checksum_matches(instance_->weights), TENON_DAMAGED_IMAGE);
    if (ok()) header() = {.identity = identity(), .position = 0, .encoded = 0, .lengths = {}};
    return status_;
  }

  /// Goes back to position 0, keeping what was encoded.
  tenon_status reset() {
    require_initialised();
    if (ok()) header().position = 0;
    return status_;
  }

  /// Tokens fed so far, or -1.
  std::int64_t position() {
    require_initialised();
    return ok() ? header().position : -1;
  }

  void require(bool condition, tenon_status otherwise) {
    if (ok() && !condition) status_ = otherwise;
  }

  void require_pointer(const void* pointer) { require(pointer != nullptr, TENON_NULL_POINTER); }

  void require_length(std::int32_t length, std::int32_t bound) {
    require(length > 0, TENON_TOO_SHORT);
    require(length <= bound, TENON_TOO_LONG);
  }

  void require_ids(const std::int32_t* ids, std::int32_t count, std::int32_t vocabulary) {
    require_pointer(ids);
    for (std::int32_t index = 0; index < count && ok(); ++index) {
      require(ids[index] >= 0 && ids[index] < vocabulary, TENON_BAD_TOKEN);
    }
  }

  void require_encoded() {
    require_initialised();
    if (ok()) require(header().encoded != 0, TENON_NOT_ENCODED);
  }

  /// A `context` of 0 has no end.
  void require_room(std::int32_t count, std::int32_t wanted, std::int32_t context) {
    require_initialised();
    require(count > 0, TENON_TOO_SHORT);
    require(wanted >= 0 && wanted <= count, TENON_BAD_COUNT);
    if (ok() && context != 0) require(header().position + count <= context, TENON_CONTEXT_FULL);
  }

  /// Runs `forward(pass)` over whole inputs. A decoder then starts from position 0.
  template <class Forward>
  tenon_status encode(const Forward& forward) {
    require_initialised();
    if (!ok()) return status_;
    header().position = 0;
    header().encoded = 1;
    forward(pass());
    return TENON_OK;
  }

  /// Runs `forward(pass, chunk)` on `count` tokens, of which the last `wanted` have outputs.
  template <int kChunk, class Forward>
  tenon_status step(std::int32_t count, std::int32_t wanted, const Forward& forward) {
    if (!ok()) return status_;
    const int unwanted = count - wanted;
    for (int fed = 0; fed < count;) {
      const int rows = smaller(kChunk, count - fed);
      forward(pass(), Chunk{.rows = {0, rows},
                            .wanted = {smaller(larger(unwanted - fed, 0), rows), rows},
                            .fed = static_cast<std::size_t>(fed),
                            .returned = static_cast<std::size_t>(larger(fed - unwanted, 0))});
      header().position += rows;
      fed += rows;
    }
    return TENON_OK;
  }

  [[nodiscard]] bool ok() const { return status_ == TENON_OK; }
  [[nodiscard]] tenon_status status() const { return status_; }

 private:
  static constexpr std::size_t kLargestCacheBytes = std::size_t{64} << 20;

  [[nodiscard]] StateHeader& header() const { return *static_cast<StateHeader*>(instance_->state); }
  [[nodiscard]] std::uint64_t identity() const { return needs_.layout + needs_.state_bytes; }
  [[nodiscard]] int threads() const {
    return instance_->threads.parallel_for == nullptr ? 1 : larger<int>(instance_->threads.count, 1);
  }

  void require_initialised() {
    if (ok()) require(header().identity == identity(), TENON_NOT_INITIALISED);
  }

  [[nodiscard]] tenon_status check_memory() const {
    if (instance_ == nullptr) return TENON_NULL_POINTER;
    const void* const areas[] = {instance_->weights, instance_->state, instance_->scratch};
    for (const void* area : areas) {
      if (area == nullptr) return TENON_NULL_POINTER;
      if (reinterpret_cast<std::uintptr_t>(area) % TENON_ALIGNMENT != 0) return TENON_MISALIGNED;
    }
    if (instance_->state_bytes < needs_.state_bytes ||
        instance_->scratch_bytes < tenon_scratch_bytes(needs_, threads())) {
      return TENON_SHORT_MEMORY;
    }
    return check_image_header(instance_->weights, instance_->weights_bytes, needs_);
  }

  [[nodiscard]] Pass pass() const {
    auto* scratch = static_cast<std::uint8_t*>(instance_->scratch);
    return {.weights = static_cast<const std::uint8_t*>(instance_->weights),
            .state = static_cast<std::uint8_t*>(instance_->state),
            .scratch = scratch,
            .thread_scratch = scratch + (needs_.scratch_bytes - needs_.thread_scratch_bytes),
            .thread_scratch_bytes = needs_.thread_scratch_bytes,
            .threads = {instance_->threads.parallel_for, instance_->threads.pool, threads()},
            .observer = instance_->observer,
            .outgrows_caches = needs_.weights_bytes > kLargestCacheBytes,
            .position = header().position};
  }

  const tenon_instance* instance_;
  tenon_needs needs_;
  tenon_status status_;
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
