// The decoding library for C++: spans in place of pointers and counts, and the loops that most callers want.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/buffers.h"
#include "runtime/decoding/decoding.h"

namespace tenon {
namespace detail {

/// The part of `memory` from its first aligned byte on.
inline std::span<std::byte> aligned(std::span<std::byte> memory) {
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory.data()) % TENON_ALIGNMENT;
  return memory.subspan(std::min(skipped, memory.size()));
}

}  // namespace detail

using Ids = RowsOf<const std::int32_t, 1>;

/// For the lists of a tenon_sampling. It refers to `range`.
constexpr tenon_ids ids(Ids range) { return {range.data(), range.rows()}; }

inline tenon_sequence sequence_in(RowsOf<std::int32_t, 1> tokens, const tenon_sampling& sampling = {}) {
  tenon_sequence sequence{};
  sequence.tokens = tokens.data();
  sequence.capacity = tokens.rows();
  sequence.sampling = sampling;
  return sequence;
}

inline std::span<const std::int32_t> new_tokens(const tenon_sequence& sequence) {
  return {sequence.tokens + sequence.prompt_length, sequence.tokens + sequence.length};
}

/// Enough at any alignment.
inline std::size_t beams_bytes(const tenon_decoder& decoder, const tenon_sequence& sequence,
                               std::int32_t width) {
  return tenon_beams_bytes(&decoder, width, sequence.capacity) + TENON_ALIGNMENT - 1;
}

/// With the defaults of transformers.
inline tenon_beams beams_in(std::span<std::byte> memory, std::int32_t width) {
  tenon_beams beams{};
  beams.width = width;
  beams.length_penalty = 1;
  beams.memory = detail::aligned(memory).data();
  beams.bytes = detail::aligned(memory).size();
  return beams;
}

/// Best first.
inline std::span<const tenon_hypothesis> hypotheses(const tenon_beams& beams) {
  return {tenon_hypotheses(&beams), static_cast<std::size_t>(beams.found)};
}

/// As in tenon_engine.
struct EngineSize {
  std::int32_t rows = 1;
  std::int32_t budget = 512;
};

/// Enough at any alignment.
inline std::size_t engine_bytes(const tenon_decoder& decoder, EngineSize size = {}) {
  return tenon_engine_bytes(&decoder, size.rows, size.budget) + TENON_ALIGNMENT - 1;
}

/// It refers to its instance and its memory, and owns neither.
class Engine : public tenon_engine {
 public:
  Engine(const tenon_decoder& model, const tenon_instance& on, std::span<std::byte> work,
         EngineSize size = {})
      : tenon_engine{
            model, &on, size.rows, size.budget, detail::aligned(work).data(), detail::aligned(work).size()} {}

  tenon_status start(tenon_sequence& sequence, Ids prompt, std::int32_t max_tokens) const {
    return tenon_start(this, &sequence, prompt.data(), prompt.rows(), max_tokens);
  }

  [[nodiscard]] tenon_status advance(RowsOf<tenon_sequence, 1> sequences) const {
    return tenon_advance(this, sequences.data(), sequences.rows());
  }

  /// Runs a sequence to its end, and calls `emit(token)` as each new token is known.
  template <class Emit>
  tenon_status generate(tenon_sequence& sequence, Ids prompt, std::int32_t max_tokens, Emit&& emit) const {
    return run(sequence, prompt, max_tokens, [&] {
      std::int32_t emitted = sequence.length;
      const tenon_status status = tenon_advance(this, &sequence, 1);
      while (emitted < sequence.length) emit(sequence.tokens[emitted++]);
      return status;
    });
  }

  tenon_status generate(tenon_sequence& sequence, Ids prompt, std::int32_t max_tokens) const {
    return generate(sequence, prompt, max_tokens, [](std::int32_t) {});
  }

  tenon_status search(tenon_sequence& sequence, Ids prompt, std::int32_t max_tokens,
                      tenon_beams& beams) const {
    return run(sequence, prompt, max_tokens, [&] { return tenon_search(this, &sequence, &beams); });
  }

  /// Gives the log-probability of each token but the first, after whatever the instance's state holds.
  [[nodiscard]] tenon_status score(Ids text, RowsOf<float, 1> log_probabilities) const {
    if (log_probabilities.rows() < text.rows() - 1) return TENON_WRONG_EXTENT;
    tenon_scoring scoring{};
    scoring.text = ids(text);
    scoring.log_probabilities = log_probabilities.data();
    tenon_status status = tenon_score(this, &scoring);
    while (status == TENON_OK && scoring.fed < scoring.text.count) status = tenon_score(this, &scoring);
    return status;
  }

 private:
  template <class Step>
  tenon_status run(tenon_sequence& sequence, Ids prompt, std::int32_t max_tokens, const Step& step) const {
    tenon_status status = start(sequence, prompt, max_tokens);
    while (status == TENON_OK && sequence.phase == TENON_RUNNING) status = step();
    return status == TENON_OK ? sequence.status : status;
  }
};

}  // namespace tenon
