// One pass of some rows through a model: its memory, its threads, and the loop over rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "runtime/layout.h"
#include "runtime/simd.h"
#include "runtime/state_layout.h"
#include "runtime/tenon.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// Rows [begin, end) of a pass.
struct Rows {
  int begin;
  int end;
  [[nodiscard]] int count() const { return end - begin; }
  [[nodiscard]] Rows part(int first, int most) const { return {first, first + smaller(most, end - first)}; }
};

/// Tokens [begin, end) of a sequence.
struct Positions {
  std::int64_t begin;
  std::int64_t end;
};

/// Of the last level.
inline constexpr std::size_t kUsualCacheBytes = std::size_t{32} << 20;

struct Pass {
  const std::uint8_t* weights;
  std::uint8_t* state;
  std::uint8_t* scratch;
  std::uint8_t* thread_scratch;
  std::size_t thread_scratch_bytes;
  tenon_threads threads;
  tenon_observer observer;
  std::size_t weights_bytes;
  const Token* tokens;  ///< A step's rows. Without them, the rows are one whole sequence.

  /// Whether nothing that a pass reads is still cached in the next one.
  [[nodiscard]] bool outgrows_caches() const { return weights_bytes > 2 * kUsualCacheBytes; }
  [[nodiscard]] std::int64_t position(int row) const {
    return tokens == nullptr ? row : tokens[row].position;
  }
  /// A constant on a microcontroller, so that the code which divides work is dropped.
  [[nodiscard]] int thread_count() const { return kMicrocontroller ? 1 : threads.count; }
  [[nodiscard]] StateHeader* state_of(int row) const {
    return tokens == nullptr ? &header() : tokens[row].state;
  }
  [[nodiscard]] StateHeader& header() const { return *reinterpret_cast<StateHeader*>(state); }
};

TENON_INLINE std::uint8_t* bytes_at(StateHeader* state) { return reinterpret_cast<std::uint8_t*>(state); }

/// The state that holds what was encoded for a token's sequence.
TENON_INLINE std::uint8_t* encoded_bytes(const Token& token) {
  return bytes_at(token.state->trunk != nullptr ? token.state->trunk : token.state);
}

TENON_INLINE float* floats(std::uint8_t* bytes) { return reinterpret_cast<float*>(bytes); }
TENON_INLINE const float* floats(const std::uint8_t* bytes) { return reinterpret_cast<const float*>(bytes); }

/// Rows of `kWidth` floats, of which the first one held is `first`.
template <int kWidth, class Float = float>
struct Buffer {
  Float* values;
  int first = 0;
  TENON_INLINE Float* operator[](int row) const {
    return values + (static_cast<std::ptrdiff_t>(row - first) * kWidth);
  }
};

/// Calls `body(task, own)` for each task, where `own` is scratch that no other thread is using. A body may
/// return a hint, and should capture by value: each pointer into the caller's stack costs a worker a trip to
/// another core's cache.
template <class Body>
void parallel_for(const Pass& pass, int tasks, const Body& body) {
  if constexpr (kMicrocontroller) {
    for (int task = 0; task < tasks; ++task) body(task, pass.thread_scratch);
    return;
  }
  struct alignas(kLineBytes) Loop {
    std::uint8_t* scratch;
    std::size_t stride;
    Body body;
  } loop{pass.thread_scratch, pass.thread_scratch_bytes, body};
  const tenon_task call = [](void* closure, std::int32_t task, std::int32_t worker) {
    const Loop& mine = *static_cast<const Loop*>(closure);
    std::uint8_t* own = mine.scratch + (worker * mine.stride);
    if constexpr (std::is_void_v<decltype(mine.body(task, own))>) {
      mine.body(task, own);
      return tenon_hint{};
    } else {
      return mine.body(task, own);
    }
  };
  if (tasks > 1 && pass.threads.count > 1) {
    pass.threads.parallel_for(pass.threads.pool, tasks, call, &loop);
  } else {
    for (int task = 0; task < tasks; ++task) call(&loop, task, 0);
  }
}

TENON_SHARED inline int wide_remainder(std::int64_t position, std::uint32_t slots) {
  if (position >> 32 == 0) return static_cast<int>(static_cast<std::uint32_t>(position) % slots);
  std::uint32_t slot = static_cast<std::uint32_t>(position >> 32) % slots;
  for (int bit = 31; bit >= 0; --bit) {
    slot = ((2 * slot) + ((static_cast<std::uint32_t>(position) >> bit) & 1)) % slots;
  }
  return static_cast<int>(slot);
}

/// `position` modulo a ring's size, without a library call on 32-bit targets.
TENON_INLINE int slot_of(std::int64_t position, int slots) {
  const auto low = static_cast<std::size_t>(position);
  if (sizeof(low) == sizeof(position) || (slots & (slots - 1)) == 0) {
    return static_cast<int>(low % static_cast<std::size_t>(slots));
  }
  return wide_remainder(position, slots);
}

/// Part `part` of `parts` nearly equal parts of [0, count).
inline Rows share(int count, int part, int parts) {
  const auto edge = [&](int index) { return (index * (count / parts)) + smaller(index, count % parts); };
  return {edge(part), edge(part + 1)};
}

/// Tokens whose keys share lines of a cache go to one thread, or the cores would take those lines from each
/// other for every word.
inline constexpr bool kStoresKeys = true;

/// Calls `body(row, own)` for each row.
template <bool kKeepsPanels = false, class Body>
void for_rows(const Pass& pass, Rows rows, const Body& body) {
  const auto start_from = [&](int row) {
    while (kKeepsPanels && !kMicrocontroller && row > rows.begin && row < rows.end &&
           slot_of(pass.position(row), kPanelOutputs) != 0 && pass.state_of(row) == pass.state_of(row - 1)) {
      ++row;
    }
    return row;
  };
  const int tasks = start_from(rows.begin + 1) == rows.end ? 1 : smaller(rows.count(), pass.thread_count());
  // Left to itself, g++ calls the lambdas of generated loops once for each vector.
  parallel_for(pass, tasks, [&](int task, std::uint8_t* own) HWY_FLATTEN {
    const Rows mine = share(rows.count(), task, tasks);
    const int end = start_from(rows.begin + mine.end);
    for (int row = start_from(rows.begin + mine.begin); row < end; ++row) body(row, own);
  });
}

/// Reports each sequence's rows in turn.
TENON_SMALL inline void report(const Pass& pass, const char* name, int index, Rows rows, int width,
                               int stride, const float* first_row) {
  for (Rows run{rows.begin, rows.begin}; run.end < rows.end && pass.observer.report != nullptr;) {
    run.begin = run.end;
    while (run.end < rows.end && pass.state_of(run.end) == pass.state_of(run.begin)) ++run.end;
    const float* values = first_row + (static_cast<std::ptrdiff_t>(run.begin - rows.begin) * stride);
    const tenon_tap tap{name,   index,  pass.position(run.begin), run.count(), width,
                        stride, values, pass.state_of(run.begin)};
    pass.observer.report(pass.observer.listener, &tap);
  }
}

inline void report_done(const Pass& pass, int kernel) {
  if (pass.observer.kernel_done != nullptr) pass.observer.kernel_done(pass.observer.listener, kernel);
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
