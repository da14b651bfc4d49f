// From a row of logits to a token. Every filter is a cut: the values below it drop out. Nothing is sorted.
#include <initializer_list>

#include "runtime/decoding/internal.h"

namespace tenon::decoding {
namespace {

// A token that is less likely than the best by e to this power is never drawn. That keeps weights normal.
constexpr float kNegligible = 80;

enum class Measure : std::uint8_t { kCount, kSum };

/// The values from `lowest` up, and their count or sum.
struct Cut {
  float lowest;
  float total;
};

/// Raises `cut` as far as it leaves `wanted` of the values, which `left` tallies. It is a quickselect around
/// the mean, which lies high among probabilities, so that one round rules out most of a row.
Cut raise_cut(const tenon_engine& engine, const float* values, tenon_tally left, Cut cut, Measure measure,
              float wanted) {
  const tenon_row_passes& passes = engine.decoder.passes;
  float* const spare = Workspace(engine).spare_row;
  float too_high = kInfinity;
  float total_too_high = 0;
  const auto is_open = [&](float value) { return value > cut.lowest && value < too_high; };
  for (; left.count > 0; values = spare) {
    const float dropped = total_too_high;
    tenon_tally from_cut = left;
    tenon_tally from_too_high{};
    float pivot = left.sum / static_cast<float>(left.count);
    if (!is_open(pivot)) pivot = values[0];
    // A tally costs a third of a copy, so the open values are copied out only once they are few.
    for (std::int32_t open = left.count; open > left.count / 4 && is_open(pivot);) {
      const tenon_tally upper = passes.tally(values, left.count, pivot);
      const float total = dropped + (measure == Measure::kSum ? upper.sum : static_cast<float>(upper.count));
      if (total >= wanted) {
        cut = {pivot, total};
        from_cut = upper;
      } else {
        too_high = pivot;
        total_too_high = total;
        from_too_high = upper;
      }
      open = from_cut.count - from_too_high.count;
      pivot = (from_cut.sum - from_too_high.sum) / static_cast<float>(open);
    }
    left = passes.keep(values, left.count, cut.lowest, too_high, spare);
  }
  return cut;
}

/// The cut of a row's first sixteenth is a lower bound that few of the rest pass.
float find_top_k(const tenon_engine& engine, const float* scores, std::int32_t k, float cut) {
  float* const spare = Workspace(engine).spare_row;
  for (const std::int32_t count : {engine.decoder.vocabulary / 16, engine.decoder.vocabulary}) {
    const tenon_tally left = engine.decoder.passes.keep(scores, count, cut, kInfinity, spare);
    cut = raise_cut(engine, spare, left, {cut, 0}, Measure::kCount, static_cast<float>(k)).lowest;
  }
  return cut;
}

/// Turns scores into weights, of which the best is 1. An id's probability is its share of the cut.
Cut weigh(const tenon_engine& engine, const tenon_filters& filters, float* row, float peak) {
  const tenon_row_passes& passes = engine.decoder.passes;
  const std::int32_t count = engine.decoder.vocabulary;
  const float temperature = draws(filters) ? filters.temperature : 1;
  float lowest = peak - (kNegligible * temperature);
  if (draws(filters) && filters.top_k > 0) lowest = find_top_k(engine, row, filters.top_k, lowest);
  const float total = passes.exponentiate(row, count, peak, 1 / temperature, lowest, row);
  Cut cut{0, total};
  if (!draws(filters)) return cut;
  if (filters.top_p > 0 && filters.top_p < 1) {
    cut = raise_cut(engine, row, {count, total}, cut, Measure::kSum, filters.top_p * total);
  }
  return filters.min_p > cut.lowest ? Cut{filters.min_p, passes.tally(row, count, filters.min_p).sum} : cut;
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
std::int32_t draw(const tenon_decoder& decoder, const float* weights, Cut cut, std::uint64_t key) {
  std::int32_t chosen = 0;
  std::int32_t end = decoder.vocabulary;
  for (std::int32_t size = 4096; size > 0; size /= 64) {
    key = mix(key);
    float rest = static_cast<float>(static_cast<std::int32_t>(key >> 40)) * 0x1p-24F * cut.total;
    for (std::int32_t first = chosen; first < end && rest >= 0; first += size) {
      const float sum = decoder.passes.tally(weights + first, smaller(size, end - first), cut.lowest).sum;
      if (sum == 0) continue;
      chosen = first;  // If rounding leaves a rest, the last block with any weight takes it.
      cut.total = sum;
      rest -= sum;
    }
    end = smaller(end, chosen + size);
  }
  return chosen;
}

/// Only the seed and the position decide a draw, so batches and drafts change none.
tenon_status choose(const tenon_engine& engine, const tenon_filters& filters, std::int64_t position,
                    float* scores, std::int32_t& token, float* log_probability) {
  const tenon_decoder& decoder = engine.decoder;
  TENON_RETURN_IF_FAILED(decoder.passes.largest(scores, &token));
  if (!draws(filters) && log_probability == nullptr) return TENON_OK;
  const Cut cut = weigh(engine, filters, scores, scores[token]);
  if (draws(filters))
    token = draw(decoder, scores, cut, mix(filters.seed) + static_cast<std::uint64_t>(position));
  if (log_probability != nullptr) *log_probability = decoder.passes.log(scores[token] / cut.total);
  return TENON_OK;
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
  apply_rules(engine, sequence, logits);
  float* log_probability = sequence.log_probabilities;
  if (log_probability != nullptr) log_probability += sequence.length - sequence.prompt_length;
  sequence.status = choose(engine, filters_of(sequence.sampling), sequence.dropped + sequence.length, logits,
                           sequence.tokens[sequence.length], log_probability);
  if (sequence.status == TENON_OK) ++sequence.length;
  sequence.phase = sequence.status == TENON_OK ? phase_of(engine.decoder, sequence) : TENON_STOP_ERROR;
  return sequence.status;
}

extern "C" TENON_LINK_ONCE tenon_status tenon_draw(const tenon_engine* engine, const tenon_filters* filters,
                                                   std::int64_t position, float* logits,
                                                   std::int32_t* token) {
  TENON_RETURN_IF_FAILED(check_engine(engine));
  if (filters == nullptr || logits == nullptr || token == nullptr) return TENON_NULL_POINTER;
  if (!is_valid(*filters)) return TENON_BAD_SETTING;
  for (const std::int32_t id : each(engine->decoder.suppress)) logits[id] = -kInfinity;
  return choose(*engine, *filters, position, logits, *token, nullptr);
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
  const Cut cut = weigh(*engine, filters_of(sequence->sampling), logits, logits[best]);
  for (float& weight : each(logits, engine->decoder.vocabulary)) {
    weight = weight >= cut.lowest ? weight / cut.total : 0;
  }
  return TENON_OK;
}

}  // namespace tenon::decoding
