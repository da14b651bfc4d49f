// What the sources of the decoding library share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/decoding/decoding.h"
#include "runtime/layout.h"

// Each standalone model folder brings these sources, and a program may link several folders.
#if __ARM_ARCH_PROFILE + 0 == 'M'
#define TENON_LINK_ONCE __attribute__((weak, cold))  // Cold code is compiled for size.
#else
#define TENON_LINK_ONCE __attribute__((weak))
#endif

#define TENON_RETURN_IF_FAILED(call) \
  if (const tenon_status failure = (call); failure != TENON_OK) return failure

namespace tenon::decoding {

using layout::larger;
using layout::smaller;

inline constexpr float kInfinity = __builtin_huge_valf();

/// Lets a loop run over a pointer and a count.
template <class T>
struct Range {
  T* first;
  std::int32_t count;

  [[nodiscard]] T* begin() const { return first; }
  [[nodiscard]] T* end() const { return first + count; }
};

template <class T>
Range<T> each(T* first, std::int32_t count) {
  return {first, count};
}

inline Range<const std::int32_t> each(tenon_ids ids) { return {ids.data, ids.count}; }

/// How many first ids are equal, up to `count`.
inline std::int32_t common_length(const std::int32_t* a, const std::int32_t* b, std::int32_t count) {
  std::int32_t length = 0;
  while (length < count && a[length] == b[length]) ++length;
  return length;
}

inline void copy_ids(std::int32_t* to, const std::int32_t* from, std::int32_t count) {
  __builtin_memmove(to, from, count * sizeof(std::int32_t));
}

/// 0 for a size that this machine cannot address.
inline std::size_t addressable(std::uint64_t bytes) {
  return bytes <= SIZE_MAX ? static_cast<std::size_t>(bytes) : 0;
}

/// The parts of an engine's memory.
struct Workspace {
  explicit Workspace(const tenon_engine& engine) : spare_row(static_cast<float*>(engine.memory)) {
    static_assert(sizeof(tenon_feed) <= 16);
    const auto stride = layout::round_up<std::size_t>(engine.decoder.vocabulary, 16);
    logits = spare_row + stride;
    feeds = reinterpret_cast<tenon_feed*>(logits + (stride * engine.rows));
    ids = reinterpret_cast<std::int32_t*>(feeds + engine.rows);
  }

  float* spare_row;
  float* logits;
  tenon_feed* feeds;
  std::int32_t* ids;
};

// engine.cpp

tenon_status check_memory(const void* memory, std::size_t bytes, std::size_t needed);
tenon_status check_engine(const tenon_engine* engine);
tenon_status check_ids(const tenon_decoder& decoder, tenon_ids ids);
/// The engine's instance on the sequence's state.
tenon_instance instance_of(const tenon_engine& engine, const tenon_sequence& sequence);
/// Refuses a state that was fed or rewound behind the sequence's back.
tenon_status check_position(const tenon_engine& engine, const tenon_sequence& sequence);
/// Records that the sequence knows its state as that is now.
void stamp(const tenon_engine& engine, tenon_sequence& sequence);
/// Feeds one state. The wanted rows go to the workspace.
tenon_status feed(const tenon_engine& engine, void* state, const std::int32_t* ids, std::int32_t count,
                  std::int32_t wanted);
/// Rewinds to `position`, or where a ring refuses that, to 0, which `position` then is.
tenon_status rewind_or_reset(const tenon_decoder& decoder, const tenon_instance& instance,
                             std::int32_t& position);

// rules.cpp

tenon_status check_sampling(const tenon_decoder& decoder, const tenon_sampling& sampling);
/// Applies the penalty, the bans, the forced tokens and the mask to the scores of the next token.
void apply_rules(const tenon_engine& engine, const tenon_sequence& sequence, float* scores);
/// Whether the sequence is as long as it may be, and why.
tenon_phase limit_of(const tenon_decoder& decoder, const tenon_sequence& sequence);
/// Whether that or its last token ends it.
tenon_phase phase_of(const tenon_decoder& decoder, const tenon_sequence& sequence);

// sampling.cpp

inline tenon_filters filters_of(const tenon_sampling& sampling) {
  return {sampling.temperature, sampling.top_k, sampling.top_p, sampling.min_p, sampling.seed};
}

inline bool is_within(float value, float most) { return value >= 0 && value <= most; }

inline bool is_valid(const tenon_filters& filters) {
  return is_within(filters.temperature, __FLT_MAX__) && filters.top_k >= 0 && is_within(filters.top_p, 1) &&
         is_within(filters.min_p, 1);
}

inline bool draws(const tenon_filters& filters) { return filters.temperature >= 1e-6F; }

/// The logarithm of the sum of a row's exponentials.
tenon_status log_sum_exp(const tenon_engine& engine, const float* row, float& result);
/// Appends the next token, or stops the sequence with an error.
tenon_status append_choice(const tenon_engine& engine, tenon_sequence& sequence, float* logits);

}  // namespace tenon::decoding
