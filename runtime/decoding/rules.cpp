// What may come next, and what ends a sequence. Order and meaning are those of transformers.
#include <initializer_list>

#include "runtime/decoding/internal.h"

namespace tenon::decoding {
namespace {

tenon_ids eos_of(const tenon_decoder& decoder, const tenon_sampling& sampling) {
  return sampling.eos.data != nullptr ? sampling.eos : decoder.eos;
}

bool is_eos(const tenon_decoder& decoder, const tenon_sampling& sampling, std::int32_t token) {
  bool found = false;
  for (const std::int32_t id : each(eos_of(decoder, sampling))) found = found || id == token;
  return found;
}

const tenon_forced* forced_at(const tenon_sampling& sampling, std::int32_t index) {
  for (const tenon_forced& forced : each(sampling.forced, sampling.forced_count)) {
    if (forced.index == index) return &forced;
  }
  return nullptr;
}

/// The scores of a sequence's next token.
struct Scores {
  const tenon_decoder& decoder;
  const tenon_sequence& sequence;
  float* values;

  /// An id outside the vocabulary needs no ban.
  void set(tenon_ids ids, float score) const {
    for (const std::int32_t id : each(ids)) {
      if (id >= 0 && id < decoder.vocabulary) values[id] = score;
    }
  }

  void ban(tenon_ids ids) const { set(ids, -kInfinity); }

  /// Bans the last of `words` if the sequence ends in the others.
  void ban_ending(tenon_ids words) const {
    const std::int32_t others = words.count - 1;
    if (words.count > sequence.length) return;
    if (common_length(words.data, sequence.tokens + sequence.length - others, others) == others) {
      ban({words.data + others, 1});
    }
  }

  void force(tenon_ids ids) const {
    decoder.passes.add(values, decoder.vocabulary, -kInfinity);
    set(ids, 0);
  }

  /// Reads all before it writes any, so that an id pays once however often it came.
  void penalise(float penalty, float* before) const {
    const auto tokens = each(sequence.tokens, sequence.length);
    for (const std::int32_t id : tokens) before[id] = values[id];
    for (const std::int32_t id : tokens) {
      values[id] = before[id] < 0 ? before[id] * penalty : before[id] / penalty;
    }
  }
};

/// Whether `text` stands in the sequence and ends with the last of `piece`, which begins the last token.
bool ends_at(const tenon_sequence& sequence, tenon_bytes piece, tenon_bytes text) {
  const tenon_sampling& sampling = sequence.sampling;
  for (std::int32_t index = sequence.length - 1; text.size > 0;) {
    if (piece.size > 0) {
      if (piece.data[--piece.size] != text.data[--text.size]) return false;
    } else {
      if (index == 0) return false;
      piece = sampling.spell(sampling.speller, sequence.tokens[--index]);
    }
  }
  return true;
}

bool completes_stop_string(const tenon_sequence& sequence) {
  const tenon_sampling& sampling = sequence.sampling;
  for (const tenon_bytes& text : each(sampling.stop_strings, sampling.stop_string_count)) {
    tenon_bytes piece = sampling.spell(sampling.speller, sequence.tokens[sequence.length - 1]);
    for (; piece.size > 0; --piece.size) {
      if (ends_at(sequence, piece, text)) return true;
    }
  }
  return false;
}

bool is_list(const void* data, std::int32_t count) { return count == 0 || (count > 0 && data != nullptr); }

}  // namespace

TENON_LINK_ONCE tenon_status check_sampling(const tenon_decoder& decoder, const tenon_sampling& sampling) {
  bool valid = is_within(sampling.repetition_penalty, __FLT_MAX__) && is_valid(filters_of(sampling)) &&
               sampling.no_repeat_ngram_size >= 0 && sampling.min_length >= 0 &&
               sampling.min_new_tokens >= 0 && is_list(sampling.bad_words, sampling.bad_word_count) &&
               is_list(sampling.forced, sampling.forced_count) &&
               is_list(sampling.stop_strings, sampling.stop_string_count);
  for (const tenon_ids* ids : {&sampling.suppress, &sampling.begin_suppress, &sampling.eos}) {
    valid = valid && is_list(ids->data, ids->count);
  }
  if (!valid) return TENON_BAD_SETTING;
  for (const tenon_ids& words : each(sampling.bad_words, sampling.bad_word_count)) {
    if (words.data == nullptr || words.count <= 0) return TENON_BAD_SETTING;
  }
  for (const tenon_bytes& text : each(sampling.stop_strings, sampling.stop_string_count)) {
    if (text.data == nullptr || text.size == 0 || sampling.spell == nullptr) return TENON_BAD_SETTING;
  }
  for (const tenon_forced& forced : each(sampling.forced, sampling.forced_count)) {
    TENON_RETURN_IF_FAILED(check_ids(decoder, {&forced.id, 1}));
  }
  return check_ids(decoder, sampling.forced_eos);
}

TENON_LINK_ONCE void apply_rules(const tenon_engine& engine, const tenon_sequence& sequence, float* scores) {
  const tenon_decoder& decoder = engine.decoder;
  const tenon_sampling& sampling = sequence.sampling;
  const std::int32_t length = sequence.length;
  const Scores next{decoder, sequence, scores};

  if (sampling.repetition_penalty > 0)
    next.penalise(sampling.repetition_penalty, Workspace(engine).spare_row);
  if (const std::int32_t size = sampling.no_repeat_ngram_size; size > 0) {
    for (std::int32_t first = 0; first <= length - size; ++first)
      next.ban_ending({sequence.tokens + first, size});
  }
  for (const tenon_ids& words : each(sampling.bad_words, sampling.bad_word_count)) {
    if (words.count > 1 || !is_eos(decoder, sampling, words.data[0])) next.ban_ending(words);
  }
  if (length < sampling.min_length || length - sequence.prompt_length < sampling.min_new_tokens) {
    next.ban(eos_of(decoder, sampling));
  }
  if (const tenon_forced* forced = forced_at(sampling, length)) next.force({&forced->id, 1});
  if (sampling.forced_eos.count > 0 && length == sequence.max_length - 1) next.force(sampling.forced_eos);
  next.ban(decoder.suppress);
  next.ban(sampling.suppress);
  std::int32_t first_free = sequence.prompt_length;
  while (forced_at(sampling, first_free) != nullptr) ++first_free;
  if (length == first_free) next.ban(sampling.begin_suppress);
  if (sampling.mask != nullptr) sampling.mask(sampling.masker, sequence.tokens, length, scores);
}

TENON_LINK_ONCE tenon_phase limit_of(const tenon_decoder& decoder, const tenon_sequence& sequence) {
  if (sequence.length >= sequence.max_length) return TENON_STOP_LENGTH;
  const bool full = decoder.context != 0 && sequence.dropped + sequence.length > decoder.context;
  return full ? TENON_STOP_CONTEXT : TENON_RUNNING;
}

TENON_LINK_ONCE tenon_phase phase_of(const tenon_decoder& decoder, const tenon_sequence& sequence) {
  if (is_eos(decoder, sequence.sampling, sequence.tokens[sequence.length - 1])) return TENON_STOP_EOS;
  return completes_stop_string(sequence) ? TENON_STOP_STRING : limit_of(decoder, sequence);
}

}  // namespace tenon::decoding
