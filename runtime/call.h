// What stands between a generated function's arguments and its forward pass: every check, then the chunks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/image.h"
#include "runtime/layout.h"
#include "runtime/pass.h"
#include "runtime/state_layout.h"
#include "runtime/tenon.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// The part of a step that one pass takes. The wanted rows of all sequences come last, so that kernels can
/// drop the others.
struct Chunk {
  Rows rows;
  Rows wanted;
  std::size_t returned;  ///< Rows that earlier chunks gave.
};

/// Keeps the first fault that a check finds. Once there is one, nothing is read, run or changed.
class Call {
 public:
  Call(const tenon_instance* instance, const tenon_needs& needs)
      : instance_(instance), needs_(needs), status_(check_memory(instance, needs)) {}

  /// Checks the whole image and starts an empty sequence.
  tenon_status init() {
    require_whole_memory();
    if (ok()) require(checksum_matches(instance_->weights), TENON_DAMAGED_IMAGE);
    if (ok()) become({}, nullptr, 0);
    return status_;
  }

  /// Goes back to `position`, keeping what was encoded.
  tenon_status rewind(std::int64_t position) {
    require_initialised(state());
    if (ok() && position != 0) {
      require(position >= state()->earliest && position <= state()->position, TENON_CANNOT_REWIND);
    }
    if (!ok()) return status_;
    StateHeader& header = *state();
    ++header.revision;
    header.position = position;
    if (position == 0) header.earliest = header.shared = 0;
    if (position == 0 && header.encoded == 0) header.trunk = nullptr;
    return TENON_OK;
  }

  /// Tokens fed so far, or -1.
  std::int64_t position() {
    require_initialised(state());
    return ok() ? state()->position : -1;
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

  /// Returns the tokens, and the wanted ones, of all feeds together.
  tenon_feed require_feeds(const tenon_feed* feeds, std::int32_t count, Stream stream, bool needs_encoding) {
    require_pointer(feeds);
    require(count > 0, TENON_TOO_SHORT);
    tenon_feed total{};
    for (const tenon_feed* feed = feeds; ok() && feed < feeds + count; ++feed) {
      const auto* header = static_cast<const StateHeader*>(feed->state);
      require_usable(header);
      if (!ok()) break;
      require(!needs_encoding || header->encoded != 0, TENON_NOT_ENCODED);
      require(feed->count > 0, TENON_TOO_SHORT);
      require(feed->wanted >= 0 && feed->wanted <= feed->count, TENON_BAD_COUNT);
      require(stream.context == 0 || header->position + feed->count <= stream.context, TENON_CONTEXT_FULL);
      require(feed->count <= INT32_MAX - total.count, TENON_TOO_LONG);
      for (const tenon_feed* other = feeds; other < feeds + count; ++other) {
        require(other == feed || other->state != header, TENON_REPEATED_STATE);
        require(header->trunk == nullptr || other->state != header->trunk, TENON_STALE_BRANCH);
      }
      if (ok()) total = {nullptr, total.count + feed->count, total.wanted + feed->wanted};
    }
    return total;
  }

  /// Runs `forward(pass)` over whole inputs. A decoder then starts from position 0.
  template <class Forward>
  tenon_status encode(const Forward& forward) {
    require_whole_memory();
    require_initialised(state());
    if (!ok()) return status_;
    become({.position = 0, .earliest = 0, .encoded = 1, .lengths = {}, .reserved = 0}, nullptr, 0);
    forward(pass(nullptr));
    return TENON_OK;
  }

  /// Runs `forward(pass, chunk)` on the `count` tokens of `feeds`.
  template <class Forward>
  tenon_status step(const tenon_feed* feeds, std::int32_t count, Stream stream, const Forward& forward) {
    if (!ok()) return status_;
    auto* tokens = reinterpret_cast<Token*>(thread_scratch() - token_table_bytes(stream.chunk));
    std::size_t returned = 0;
    for (Cursor next{feeds}; next.source < count;) {
      const int rows = smaller<int>(stream.chunk, count - next.source);
      const int unwanted = list_tokens(tokens, rows, next, stream);
      forward(pass(tokens), Chunk{{0, rows}, {unwanted, rows}, returned});
      returned += rows - unwanted;
    }
    return TENON_OK;
  }

  [[nodiscard]] bool ok() const { return status_ == TENON_OK; }
  [[nodiscard]] tenon_status status() const { return status_; }

 protected:
  [[nodiscard]] const ImageHeader& image() const {
    return *static_cast<const ImageHeader*>(instance_->weights);
  }
  [[nodiscard]] StateHeader* state() const {
    return instance_ == nullptr ? nullptr : static_cast<StateHeader*>(instance_->state);
  }

  void require_whole_memory() {
    if (ok()) require(instance_->state_bytes >= needs_.state_bytes, TENON_SHORT_MEMORY);
  }

  void require_initialised(const StateHeader* header) {
    if (ok()) status_ = check_area(header);
    if (ok()) require(header->identity == identity(), TENON_NOT_INITIALISED);
  }

  void require_usable(const StateHeader* header) {
    require_initialised(header);
    if (!ok() || header->trunk == nullptr) return;
    require(header->trunk->revision == header->trunk_revision, TENON_STALE_BRANCH);
  }

  /// The revision goes on from whatever was there, so that no old branch takes the state for its trunk.
  void become(Progress progress, StateHeader* trunk, std::int64_t shared) const {
    const auto revision = read<std::uint64_t>(reinterpret_cast<std::uint8_t*>(&state()->revision));
    const std::uint64_t trunk_revision = trunk == nullptr ? 0 : trunk->revision;
    StateHeader& header = *state();
    static_cast<Progress&>(header) = progress;
    header.identity = identity();
    header.revision = revision + 1;
    header.shared = shared;
    header.trunk_revision = trunk_revision;
    header.trunk = trunk;
  }

 private:
  /// A token of the feeds.
  struct Cursor {
    const tenon_feed* feed;
    std::int32_t taken = 0;
    std::int32_t source = 0;

    [[nodiscard]] bool wanted() const { return taken >= feed->count - feed->wanted; }
    void advance() {
      ++source;
      if (++taken == feed->count) *this = {feed + 1, 0, source};
    }
  };

  /// Takes `rows` tokens from `next` on. Returns how many of them are not wanted.
  static int list_tokens(Token* tokens, int rows, Cursor& next, Stream stream) {
    int unwanted = 0;
    for (Cursor at = next; at.source < next.source + rows; at.advance()) unwanted += at.wanted() ? 0 : 1;
    Token* others = tokens;
    Token* wanted = tokens + unwanted;
    for (int left = rows; left > 0; --left, next.advance()) {
      auto* header = static_cast<StateHeader*>(next.feed->state);
      const bool newest = left == 1 || next.taken + 1 == next.feed->count;
      *(next.wanted() ? wanted++ : others++) = {header->position++, header, next.source, newest};
      header->earliest = stream.earliest(*header);
      ++header->revision;
    }
    return unwanted;
  }

  [[nodiscard]] std::uint64_t identity() const {
    return image().layout + image().checksum + needs_.state_bytes;
  }
  static int thread_count(const tenon_threads& threads) {
    return kMicrocontroller || threads.parallel_for == nullptr ? 1 : larger<int>(threads.count, 1);
  }
  [[nodiscard]] std::uint8_t* thread_scratch() const {
    return static_cast<std::uint8_t*>(instance_->scratch) +
           (needs_.scratch_bytes - needs_.thread_scratch_bytes);
  }

  static tenon_status check_area(const void* area) {
    if (area == nullptr) return TENON_NULL_POINTER;
    return reinterpret_cast<std::uintptr_t>(area) % TENON_ALIGNMENT == 0 ? TENON_OK : TENON_MISALIGNED;
  }

  TENON_SHARED static tenon_status check_memory(const tenon_instance* instance, const tenon_needs& needs) {
    if (instance == nullptr) return TENON_NULL_POINTER;
    const void* const areas[] = {instance->weights, instance->state, instance->scratch};
    for (const void* area : areas) {
      if (const tenon_status status = check_area(area); status != TENON_OK) return status;
    }
    if (instance->state_bytes < needs.branch_bytes ||
        instance->scratch_bytes < tenon_scratch_bytes(needs, thread_count(instance->threads))) {
      return TENON_SHORT_MEMORY;
    }
    return check_image_header(instance->weights, instance->weights_bytes, needs);
  }

  [[nodiscard]] Pass pass(const Token* tokens) const {
    return {.weights = static_cast<const std::uint8_t*>(instance_->weights),
            .state = static_cast<std::uint8_t*>(instance_->state),
            .scratch = static_cast<std::uint8_t*>(instance_->scratch),
            .thread_scratch = thread_scratch(),
            .thread_scratch_bytes = needs_.thread_scratch_bytes,
            .threads = {instance_->threads.parallel_for, instance_->threads.pool,
                        thread_count(instance_->threads)},
            .observer = instance_->observer,
            .weights_bytes = needs_.weights_bytes,
            .tokens = tokens};
  }

  const tenon_instance* instance_;
  tenon_needs needs_;
  tenon_status status_;
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
