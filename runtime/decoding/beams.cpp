// Beam search by the rules of transformers. The prompt lies in the sequence's state, and each beam is a
// branch of that.
#include "runtime/decoding/internal.h"

namespace tenon::decoding {
namespace {

// Scores that one pass can rule out together. Few blocks of a row hold a candidate.
constexpr std::int32_t kBlock = 256;

struct Beam {
  void* state;
  std::int32_t* tokens;  ///< The prompt's too.
  std::int32_t fed;
  float score;  ///< The sum of its log-probabilities.
  bool running;
};

/// A beam and one more token.
struct Candidate {
  Beam* parent;
  std::int32_t token;
  float score;
  tenon_phase stop;
};

static_assert(sizeof(tenon_hypothesis) + sizeof(Beam) + (2 * sizeof(Candidate)) <= 128);

/// The best `room` of what it is offered, in order. Of equal scores the earlier comes first.
template <class T>
struct Ranking {
  T* entries;
  std::int32_t room;
  std::int32_t count = 0;

  [[nodiscard]] T* begin() const { return entries; }
  [[nodiscard]] T* end() const { return entries + count; }
  [[nodiscard]] float to_beat() const { return count == room ? entries[count - 1].score : -kInfinity; }

  void offer(const T& entry) {
    if (entry.score <= to_beat()) return;
    if (count < room) ++count;
    T* place = end() - 1;
    for (; place > entries && place[-1].score < entry.score; --place) *place = place[-1];
    *place = entry;
  }
};

/// One step of a search, over the beams' memory.
class Search {
 public:
  Search(const tenon_engine& engine, tenon_sequence& sequence, tenon_beams& search)
      : engine_(engine), decoder_(engine.decoder), sequence_(sequence), search_(search) {
    const std::int32_t width = search.width;
    results_ = {static_cast<tenon_hypothesis*>(search.memory), width, search.found};
    beams_ = {reinterpret_cast<Beam*>(results_.entries + width), width};
    best_ = {reinterpret_cast<Candidate*>(beams_.end()), width};
    open_ = {best_.entries + width, width};
  }

  tenon_status step() {
    if (sequence_.fed == sequence_.length) {
      TENON_RETURN_IF_FAILED(feed_beams());
    } else {
      TENON_RETURN_IF_FAILED(feed_prompt());
      if (sequence_.fed < sequence_.length) return TENON_OK;
      TENON_RETURN_IF_FAILED(branch_out());
    }

    float* logits = Workspace(engine_).logits;
    for (Beam& beam : beams_) {
      if (!beam.running) continue;
      if (const tenon_status status = offer_continuations(beam, logits); status != TENON_OK)
        return fail(status);
      logits += decoder_.vocabulary;
    }
    ++search_.length;
    for (const Candidate& candidate : best_) {
      if (candidate.stop != TENON_RUNNING) add_result(candidate);
    }
    search_.found = results_.count;
    return may_improve() ? follow_open_candidates() : finish();
  }

 private:
  [[nodiscard]] std::size_t state_stride() const { return layout::whole_lines(decoder_.branch_bytes); }

  [[nodiscard]] std::uint8_t* state_at(std::size_t index) const {
    return static_cast<std::uint8_t*>(search_.memory) + (std::size_t{128} * search_.width) +
           (index * state_stride());
  }

  /// The beams' arrays, then the results'.
  [[nodiscard]] std::int32_t* tokens_at(std::size_t index) const {
    return reinterpret_cast<std::int32_t*>(state_at(search_.width)) + (index * sequence_.capacity);
  }

  [[nodiscard]] tenon_instance instance_on(const Beam& beam) const {
    tenon_instance instance = *engine_.instance;
    instance.state = beam.state;
    instance.state_bytes = decoder_.branch_bytes;
    return instance;
  }

  tenon_status feed_prompt() {
    const std::int32_t pending = sequence_.length - sequence_.fed;
    const std::int32_t count = smaller(pending, engine_.budget);
    TENON_RETURN_IF_FAILED(feed(engine_, instance_of(engine_, sequence_).state,
                                sequence_.tokens + sequence_.fed, count, count == pending ? 1 : 0));
    stamp(engine_, sequence_);
    sequence_.fed += count;
    search_.found = results_.count = 0;
    return TENON_OK;
  }

  tenon_status branch_out() {
    search_.length = sequence_.length;
    for (std::int32_t index = 0; index < search_.width; ++index) {
      Beam& beam = beams_.first[index];
      beam = {state_at(index), tokens_at(index), sequence_.fed, 0, index == 0};
      copy_ids(beam.tokens, sequence_.tokens, sequence_.length);
      const tenon_instance instance = instance_on(beam);
      TENON_RETURN_IF_FAILED(decoder_.branch(&instance, instance_of(engine_, sequence_).state));
    }
    return TENON_OK;
  }

  tenon_status feed_beams() {
    if (search_.length <= sequence_.length) return TENON_NOT_RUNNING;  // These beams never saw the prompt.
    const Workspace workspace(engine_);
    std::int32_t count = 0;
    for (const Beam& beam : beams_) {
      if (!beam.running) continue;
      workspace.feeds[count] = {beam.state, 1, 1};
      workspace.ids[count++] = beam.tokens[beam.fed];
    }
    TENON_RETURN_IF_FAILED(
        decoder_.step_batch(engine_.instance, workspace.ids, workspace.feeds, count, workspace.logits));
    for (Beam& beam : beams_) beam.fed += beam.running ? 1 : 0;
    return TENON_OK;
  }

  tenon_status normalise(float* scores) const {
    float shift = 0;
    TENON_RETURN_IF_FAILED(log_sum_exp(engine_, scores, shift));
    decoder_.passes.add(scores, decoder_.vocabulary, -shift);
    return TENON_OK;
  }

  /// Unlike in sampling, the rules apply to log-probabilities.
  tenon_status score_next_tokens(const tenon_sequence& path, float* scores) const {
    TENON_RETURN_IF_FAILED(normalise(scores));
    apply_rules(engine_, path, scores);
    if (path.sampling.mask != nullptr) {
      const tenon_tally numbers = decoder_.passes.tally(scores, decoder_.vocabulary, -kInfinity);
      const tenon_tally infinite = decoder_.passes.tally(scores, decoder_.vocabulary, kInfinity);
      if (numbers.count < decoder_.vocabulary || infinite.count > 0) return TENON_NOT_FINITE;
    }
    // This fails only where every token is banned, which ends this beam alone.
    if (search_.renormalize_logits != 0) normalise(scores);
    return TENON_OK;
  }

  tenon_status offer_continuations(Beam& beam, float* scores) {
    tenon_sequence path = sequence_;
    path.tokens = beam.tokens;
    path.length = search_.length;
    TENON_RETURN_IF_FAILED(score_next_tokens(path, scores));

    ++path.length;
    const bool is_last = limit_of(decoder_, path) != TENON_RUNNING;
    const Ranking<Candidate>& widest = is_last ? best_ : open_;
    for (std::int32_t first = 0; first < decoder_.vocabulary; first += kBlock) {
      const std::int32_t count = smaller(kBlock, decoder_.vocabulary - first);
      const float cut = larger(widest.to_beat() - beam.score, -__FLT_MAX__);
      if (decoder_.passes.tally(scores + first, count, cut).count == 0) continue;
      for (std::int32_t token = first; token < first + count; ++token) {
        if (scores[token] < cut || beam.score + scores[token] <= widest.to_beat()) continue;
        path.tokens[path.length - 1] = token;
        const Candidate candidate{&beam, token, beam.score + scores[token], phase_of(decoder_, path)};
        best_.offer(candidate);
        if (candidate.stop == TENON_RUNNING) open_.offer(candidate);
      }
    }
    return TENON_OK;
  }

  /// A sum of log-probabilities over the new tokens, of a sequence of `length`, to the penalty's power.
  [[nodiscard]] float penalised(float sum, std::int32_t length) const {
    const float logarithm = decoder_.passes.log(static_cast<float>(length - sequence_.prompt_length));
    float factor = 0;
    decoder_.passes.exponentiate(&logarithm, 1, 0, -search_.length_penalty, -kInfinity, &factor);
    return sum * factor;
  }

  void add_result(const Candidate& candidate) {
    const float score = penalised(candidate.score, search_.length);
    if (!(score > results_.to_beat())) return;
    // A new array while there is one, and then that of the result which drops out.
    std::int32_t* tokens = results_.count < results_.room
                               ? tokens_at(search_.width + results_.count)
                               : const_cast<std::int32_t*>(results_.end()[-1].tokens.data);
    const std::int32_t count = search_.length - sequence_.prompt_length;
    copy_ids(tokens, candidate.parent->tokens + sequence_.prompt_length, count - 1);
    tokens[count - 1] = candidate.token;
    results_.offer({{tokens, count}, score, candidate.stop});
  }

  [[nodiscard]] bool may_improve() const {
    if (open_.count == 0) return false;
    if (results_.count < results_.room) return true;
    if (search_.early_stopping == TENON_EARLY_STOPPING_TRUE) return false;
    const bool longest = search_.early_stopping == TENON_EARLY_STOPPING_NEVER && search_.length_penalty > 0;
    return penalised(open_.entries[0].score, longest ? sequence_.max_length : search_.length) >
           results_.to_beat();
  }

  /// A parent's best child stays in its place. The others take the places of beams that have no child, and
  /// copy only the tokens in which they differ from those.
  tenon_status follow_open_candidates() {
    for (Beam& beam : beams_) beam.running = false;
    for (Candidate& child : open_) {
      if (child.parent->running) continue;
      become(*child.parent, child);
      child.parent = nullptr;
    }
    Beam* place = beams_.first;
    for (const Candidate& child : open_) {
      if (child.parent == nullptr) continue;
      while (place->running) ++place;
      const Beam& parent = *child.parent;
      const std::int32_t prompt = sequence_.prompt_length;
      const std::int32_t common =
          prompt + common_length(place->tokens + prompt, parent.tokens + prompt, place->fed - prompt);
      const tenon_instance instance = instance_on(*place);
      TENON_RETURN_IF_FAILED(decoder_.fork(&instance, parent.state, sequence_.dropped + common));
      copy_ids(place->tokens + common, parent.tokens + common, parent.fed - common);
      place->fed = parent.fed;
      become(*place, child);
    }
    return TENON_OK;
  }

  static void become(Beam& beam, const Candidate& child) {
    beam.tokens[beam.fed] = child.token;
    beam.score = child.score;
    beam.running = true;
  }

  tenon_status finish() {
    if (results_.count == 0) return fail(TENON_NOT_FINITE);
    const tenon_hypothesis& best = results_.entries[0];
    copy_ids(sequence_.tokens + sequence_.length, best.tokens.data, best.tokens.count);
    sequence_.length += best.tokens.count;
    sequence_.phase = best.stop;
    return TENON_OK;
  }

  tenon_status fail(tenon_status cause) {
    sequence_.phase = TENON_STOP_ERROR;
    sequence_.status = cause;
    return TENON_OK;
  }

  const tenon_engine& engine_;
  const tenon_decoder& decoder_;
  tenon_sequence& sequence_;
  tenon_beams& search_;
  Ranking<tenon_hypothesis> results_{};
  Range<Beam> beams_{};
  Ranking<Candidate> best_{};  ///< Only one of these may become a result.
  Ranking<Candidate> open_{};  ///< The best that do not stop. They are the next beams.
};

}  // namespace

extern "C" TENON_LINK_ONCE std::size_t tenon_beams_bytes(const tenon_decoder* decoder, std::int32_t width,
                                                         std::int32_t capacity) {
  if (decoder == nullptr || width <= 0 || capacity <= 0) return 0;
  std::size_t bytes = 0;
  const std::size_t one = addressable(TENON_BEAMS_BYTES(decoder->branch_bytes, 1, capacity));
  return __builtin_mul_overflow(one, static_cast<std::size_t>(width), &bytes) ? 0 : bytes;
}

extern "C" TENON_LINK_ONCE tenon_status tenon_search(const tenon_engine* engine, tenon_sequence* sequence,
                                                     tenon_beams* beams) {
  TENON_RETURN_IF_FAILED(check_engine(engine));
  if (sequence == nullptr || beams == nullptr) return TENON_NULL_POINTER;
  if (sequence->phase != TENON_RUNNING) return TENON_NOT_RUNNING;
  if (draws(filters_of(sequence->sampling)) || sequence->drafter != nullptr ||
      sequence->log_probabilities != nullptr || engine->decoder.branch == nullptr ||
      sequence->length > sequence->prompt_length) {
    return TENON_NOT_WITH_BEAMS;
  }
  if (sequence->length == sequence->max_length || __builtin_isfinite(beams->length_penalty) == 0 ||
      static_cast<unsigned>(beams->early_stopping) > TENON_EARLY_STOPPING_NEVER) {
    return TENON_BAD_SETTING;
  }
  TENON_RETURN_IF_FAILED(check_memory(beams->memory, beams->bytes,
                                      tenon_beams_bytes(&engine->decoder, beams->width, sequence->capacity)));
  if (beams->width > engine->rows) return TENON_TOO_FEW_ROWS;
  TENON_RETURN_IF_FAILED(check_position(*engine, *sequence));
  return Search(*engine, *sequence, *beams).step();
}

extern "C" TENON_LINK_ONCE const tenon_hypothesis* tenon_hypotheses(const tenon_beams* beams) {
  return beams == nullptr ? nullptr : static_cast<const tenon_hypothesis*>(beams->memory);
}

}  // namespace tenon::decoding
