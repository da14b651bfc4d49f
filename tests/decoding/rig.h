#pragma once

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstring>
#include <list>
#include <random>
#include <vector>

#include "host/instance.h"
#include "runtime/decoding/engine.h"
#include "small_lm.h"
#include "small_mt.h"
#include "wide_lm.h"

namespace tenon::test {

using Tokens = std::vector<std::int32_t>;

struct Model {
  tenon_needs (*needs)();
  tenon_status (*init)(const tenon_instance*);
  tenon_decoder (*decoder)();
  const char* image;
};

/// A decoder on a ring, an encoder-decoder with a context of 47, and a large vocabulary.
inline constexpr Model kRing{small_lm_needs, small_lm_init, small_lm_decoder, SMALL_LM_WEIGHTS_PATH};
inline constexpr Model kSeq2Seq{small_mt_needs, small_mt_init, small_mt_decoder, SMALL_MT_WEIGHTS_PATH};
inline constexpr Model kWide{wide_lm_needs, wide_lm_init, wide_lm_decoder, WIDE_LM_WEIGHTS_PATH};

inline constexpr std::int32_t kNoId = -1;
inline constexpr tenon_ids kNoEos{&kNoId, 0};

inline Tokens random_tokens(int count, unsigned seed) {
  std::mt19937 random(seed);
  Tokens tokens(count);
  for (std::int32_t& token : tokens) token = static_cast<std::int32_t>(random() % SMALL_LM_LOGITS_WIDTH);
  return tokens;
}

inline Tokens joined(Tokens first, std::span<const std::int32_t> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Tokens result_of(const tenon_sequence& sequence) { return joined({}, new_tokens(sequence)); }

inline double log_softmax_at(std::span<const float> logits, std::int32_t id) {
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit);
  return logits[id] - std::log(sum);
}

/// An engine on exactly the memory that is stated. That starts as NaNs and is followed by a guard of them.
class Rig {
 public:
  explicit Rig(const Model& model, EngineSize size = {})
      : instance(model.needs(), model.image, 1),
        decoder(model.decoder()),
        engine(decoder, instance, guarded(tenon_engine_bytes(&decoder, size.rows, size.budget)), size) {
    REQUIRE(model.init(&instance) == TENON_OK);
    encode(nullptr, random_tokens(6, 0));
  }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() {
    for (const std::span<std::byte> guard : guards_) CHECK(std::ranges::count(guard, kFill) == kGuard);
  }

  tenon_sequence sequence(int capacity, const tenon_sampling& sampling = {}) {
    const std::span<std::byte> bytes = guarded(capacity * sizeof(std::int32_t));
    return sequence_in(std::span(reinterpret_cast<std::int32_t*>(bytes.data()), capacity), sampling);
  }

  tenon_beams beams(const tenon_sequence& sequence, int width) {
    return beams_in(guarded(tenon_beams_bytes(&decoder, width, sequence.capacity)), width);
  }

  void* new_state() {
    const tenon_instance other = on(guarded(decoder.state_bytes).data());
    REQUIRE(decoder.fork(&other, instance.state, 0) == TENON_OK);
    return other.state;
  }

  /// Does nothing to a model without an encoder.
  void encode(void* state, const Tokens& source) const {
    const tenon_instance other = on(state);
    if (decoder.encode != nullptr)
      REQUIRE(decoder.encode(&other, source.data(), ids(source).count) == TENON_OK);
  }

  Tokens generate(const Tokens& prompt, int max_tokens, const tenon_sampling& sampling = {}) {
    tenon_sequence fresh = sequence(ids(prompt).count + max_tokens, sampling);
    REQUIRE(engine.generate(fresh, prompt, max_tokens) == TENON_OK);
    return result_of(fresh);
  }

  /// Every row of logits, from an empty cache and without the engine.
  std::vector<std::vector<float>> cold_logits(const Tokens& tokens) {
    REQUIRE(decoder.rewind(&instance, 0) == TENON_OK);
    std::vector<float> all(tokens.size() * decoder.vocabulary);
    const tenon_feed feed{instance.state, ids(tokens).count, ids(tokens).count};
    REQUIRE(decoder.step_batch(&instance, tokens.data(), &feed, 1, all.data()) == TENON_OK);
    std::vector<std::vector<float>> rows;
    for (auto row = all.begin(); row != all.end(); row += decoder.vocabulary) {
      rows.emplace_back(row, row + decoder.vocabulary);
    }
    return rows;
  }

  /// The sum of the log-probabilities of `result` after `prompt`, in the same way.
  double cold_score(const Tokens& prompt, tenon_ids result) {
    const Tokens all = joined(prompt, std::span(result.data, result.count));
    const auto rows = cold_logits({all.begin(), all.end() - 1});
    double sum = 0;
    for (std::size_t index = prompt.size(); index < all.size(); ++index) {
      sum += log_softmax_at(rows[index - 1], all[index]);
    }
    return sum;
  }

 private:
  static constexpr std::ptrdiff_t kGuard = 256;
  static constexpr std::byte kFill{0xff};

  std::span<std::byte> guarded(std::size_t bytes) {
    const std::span<std::byte> all =
        detail::aligned(memory_.emplace_back(bytes + kGuard + TENON_ALIGNMENT, kFill));
    guards_.push_back(all.subspan(bytes, kGuard));
    return all.first(bytes);
  }

  [[nodiscard]] tenon_instance on(void* state) const {
    tenon_instance other = static_cast<const tenon_instance&>(instance);
    if (state != nullptr) other.state = state;
    return other;
  }

  std::list<std::vector<std::byte>> memory_;
  std::vector<std::span<std::byte>> guards_;

 public:
  host::Instance instance;
  tenon_decoder decoder;
  Engine engine;
};

/// Pearson's statistic, in standard deviations above its mean. Infinite if an impossible event came.
inline double surprise(const std::vector<int>& counts, const std::vector<double>& probabilities, int draws) {
  double statistic = 0;
  double freedom = -1;
  for (std::size_t event = 0; event < counts.size(); ++event) {
    const double expected = probabilities[event] * draws;
    if (expected == 0 && counts[event] == 0) continue;
    statistic += std::pow(counts[event] - expected, 2) / expected;
    ++freedom;
  }
  return (statistic - freedom) / std::sqrt(2 * freedom);
}

}  // namespace tenon::test
