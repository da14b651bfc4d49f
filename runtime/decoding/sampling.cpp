// From a row of logits to a token. Every filter is a cut: the values below it drop out. Nothing is sorted.
#include <initializer_list>

#include "runtime/decoding/internal.h"

namespace tenon::decoding {
namespace {

// A token that is less likely than the best by e to this power is never drawn. That keeps weights normal.
constexpr float kNegligible = 80;

enum class Measure : std::uint8_t { kCount, kSum };

/// The highest cut, from `low` up, that leaves `wanted` of the values. `left` tallies them. It is a
/// quickselect around the mean, which lies high among probabilities, so the first round drops most of a row.
float find_cut(const tenon_engine& engine, const float* values, tenon_tally left, float low, Measure measure,
               float wanted) {
  const tenon_row_passes& passes = engine.decoder.passes;
  float* const spare = Workspace(engine).spare_row;
  float high = kInfinity;
  for (float from_high = 0; left.count > 0; values = spare) {
    const float mean = left.sum / static_cast<float>(left.count);
    const float pivot = mean > low && mean < high ? mean : values[0];
    const tenon_tally upper = passes.tally(values, left.count, pivot);
    const float reached =
        from_high + (measure == Measure::kSum ? upper.sum : static_cast<float>(upper.count));
    if (reached >= wanted) {
      low = pivot;
    } else {
      high = pivot;
      from_high = reached;
    }
    left = passes.keep(values, left.count, low, high, spare);
  }
  return low;
}

/// The cut of a row's first sixteenth is a lower bound that few of the rest pass.
float find_top_k(const tenon_engine& engine, const float* scores, std::int32_t k, float cut) {
  float* const spare = Workspace(engine).spare_row;
  for (const std::int32_t count : {engine.decoder.vocabulary / 16, engine.decoder.vocabulary}) {
    const tenon_tally left = engine.decoder.passes.keep(scores, count, cut, kInfinity, spare);
    cut = find_cut(engine, spare, left, cut, Measure::kCount, static_cast<float>(k));
  }
  return cut;
}

/// An id's probability is its weight over `total`, or none if the weight is below `cut`.
struct Distribution {
  float cut;
  float total;
};

/// Turns scores into weights, of which the best is 1.
Distribution weigh(const tenon_engine& engine, const tenon_sampling& sampling, float* row, float peak) {
  const tenon_row_passes& passes = engine.decoder.passes;
  const std::int32_t count = engine.decoder.vocabulary;
  const float temperature = draws(sampling) ? sampling.temperature : 1;
  float lowest = peak - (kNegligible * temperature);
  if (draws(sampling) && sampling.top_k > 0) lowest = find_top_k(engine, row, sampling.top_k, lowest);
  const float total = passes.exponentiate(row, count, peak, 1 / temperature, lowest, row);
  if (!draws(sampling)) return {0, total};

  float cut = sampling.min_p;
  if (sampling.top_p > 0 && sampling.top_p < 1) {
    cut = larger(cut, find_cut(engine, row, {count, total}, 0, Measure::kSum, sampling.top_p * total));
  }
  return {cut, cut > 0 ? passes.tally(row, count, cut).sum : total};
}

/// The finaliser of SplitMix64.
std::uint64_t mix(std::uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Draws a block of the row, then a block of that, then an id. Each draw has 24 random bits of its own, so
/// that rare tokens keep their share.
std::int32_t draw(const tenon_decoder& decoder, const float* weights, Distribution distribution,
                  std::uint64_t key) {
  std::int32_t chosen = 0;
  std::int32_t end = decoder.vocabulary;
  for (std::int32_t size = 4096; size > 0; size /= 64) {
    key = mix(key);
    float rest = static_cast<float>(static_cast<std::int32_t>(key >> 40)) * 0x1p-24F * distribution.total;
    for (std::int32_t first = chosen; first < end && rest >= 0; first += size) {
      const float sum =
          decoder.passes.tally(weights + first, smaller(size, end - first), distribution.cut).sum;
      if (sum == 0) continue;
      chosen = first;  // If rounding leaves a rest, the last block with any weight takes it.
      distribution.total = sum;
      rest -= sum;
    }
    end = smaller(end, chosen + size);
  }
  return chosen;
}

tenon_status check_choice(const tenon_engine* engine, const tenon_sequence* sequence, const float* logits) {
  TENON_RETURN_IF_FAILED(check_engine(engine));
  if (sequence == nullptr || logits == nullptr) return TENON_NULL_POINTER;
  return sequence->phase == TENON_RUNNING && sequence->length < sequence->max_length ? TENON_OK
                                                                                     : TENON_NOT_RUNNING;
}

}  // namespace

TENON_LINK_ONCE tenon_status log_sum_exp(const tenon_engine& engine, const float* row, float& result) {
  const tenon_row_passes& passes = engine.decoder.passes;
  std::int32_t best = 0;
  TENON_RETURN_IF_FAILED(passes.largest(row, &best));
  const float peak = row[best];
  result = peak + passes.log(passes.exponentiate(row, engine.decoder.vocabulary, peak, 1, peak - kNegligible,
                                                 Workspace(engine).spare_row));
  return TENON_OK;
}

TENON_LINK_ONCE tenon_status append_choice(const tenon_engine& engine, tenon_sequence& sequence,
                                           float* logits) {
  const tenon_decoder& decoder = engine.decoder;
  const tenon_sampling& sampling = sequence.sampling;
  apply_rules(engine, sequence, logits);
  std::int32_t token = 0;
  sequence.status = decoder.passes.largest(logits, &token);
  if (sequence.status != TENON_OK) {
    sequence.phase = TENON_STOP_ERROR;
    return sequence.status;
  }
  if (draws(sampling) || sequence.log_probabilities != nullptr) {
    const Distribution distribution = weigh(engine, sampling, logits, logits[token]);
    // Only the seed and the position decide a draw, so batches and drafts change none.
    const std::uint64_t key =
        mix(sampling.seed) + static_cast<std::uint64_t>(sequence.dropped + sequence.length);
    if (draws(sampling)) token = draw(decoder, logits, distribution, key);
    if (sequence.log_probabilities != nullptr) {
      sequence.log_probabilities[sequence.length - sequence.prompt_length] =
          decoder.passes.log(logits[token] / distribution.total);
    }
  }
  sequence.tokens[sequence.length++] = token;
  sequence.phase = phase_of(decoder, sequence);
  return TENON_OK;
}

extern "C" TENON_LINK_ONCE tenon_status tenon_choose(const tenon_engine* engine, tenon_sequence* sequence,
                                                     float* logits) {
  TENON_RETURN_IF_FAILED(check_choice(engine, sequence, logits));
  return append_choice(*engine, *sequence, logits);
}

extern "C" TENON_LINK_ONCE tenon_status tenon_probabilities(const tenon_engine* engine,
                                                            const tenon_sequence* sequence, float* logits) {
  TENON_RETURN_IF_FAILED(check_choice(engine, sequence, logits));
  apply_rules(*engine, *sequence, logits);
  std::int32_t best = 0;
  TENON_RETURN_IF_FAILED(engine->decoder.passes.largest(logits, &best));
  const Distribution distribution = weigh(*engine, sequence->sampling, logits, logits[best]);
  for (float& weight : each(logits, engine->decoder.vocabulary)) {
    weight = weight >= distribution.cut ? weight / distribution.total : 0;
  }
  return TENON_OK;
}

}  // namespace tenon::decoding
