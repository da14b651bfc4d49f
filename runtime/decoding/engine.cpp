// Starts sequences and steps them together. A single sequence is a batch of one.
#include "runtime/decoding/internal.h"
#include "runtime/state_layout.h"

namespace tenon::decoding {
namespace {

/// Checks a prompt of `count` tokens that follows `dropped` others.
tenon_status check_request(const tenon_decoder& decoder, const tenon_sequence& sequence, std::int64_t dropped,
                           std::int32_t count, std::int32_t max_tokens) {
  if (sequence.tokens == nullptr) return TENON_NULL_POINTER;
  if (count <= 0) return TENON_TOO_SHORT;
  if (max_tokens < 0) return TENON_BAD_SETTING;
  std::int64_t longest = std::int64_t{count} + max_tokens;
  if (decoder.context != 0) {
    if (dropped + count > decoder.context) return TENON_CONTEXT_FULL;
    longest = smaller<std::int64_t>(longest, decoder.context + 1 - dropped);  // The last token is never fed.
  }
  return longest <= sequence.capacity ? check_sampling(decoder, sequence.sampling) : TENON_SHORT_MEMORY;
}

/// Positions alone would not tell two texts of one length apart, nor revisions alone two states.
std::uint64_t stamp_of(const void* state) {
  const std::uint64_t address = reinterpret_cast<std::uintptr_t>(state);
  return static_cast<const layout::StateHeader*>(state)->revision ^ (address << 24);
}

void note_overwritten(tenon_sequence& sequence, std::int32_t index) {
  if (sequence.drafter != nullptr) sequence.drafter->unchanged = smaller(sequence.drafter->unchanged, index);
}

void begin(tenon_sequence& sequence, const std::int32_t* prompt, std::int32_t count,
           std::int32_t max_tokens) {
  copy_ids(sequence.tokens, prompt, count);
  sequence.phase = TENON_RUNNING;
  sequence.status = TENON_OK;
  sequence.length = sequence.prompt_length = count;
  sequence.max_length = count + smaller<std::int32_t>(max_tokens, INT32_MAX - count);
}

/// A prompt that was written into the sequence's own array has wiped out the record of what was fed.
bool lies_in(const tenon_sequence& sequence, const std::int32_t* prompt) {
  return reinterpret_cast<std::uintptr_t>(prompt) - reinterpret_cast<std::uintptr_t>(sequence.tokens) <
         sequence.capacity * sizeof(std::int32_t);
}

/// Lowers `count` to the guesses that can be fed and taken back, and then to those that were made.
tenon_status ask_drafter(const tenon_engine& engine, const tenon_sequence& sequence, std::int32_t& count) {
  const tenon_decoder& decoder = engine.decoder;
  tenon_drafter& drafter = *sequence.drafter;
  if (drafter.propose == nullptr) return TENON_NULL_POINTER;
  std::int32_t room = smaller(smaller(count, drafter.most), sequence.max_length - sequence.length - 1);
  if (decoder.rewind_tokens != 0) room = smaller(room, decoder.rewind_tokens);
  if (decoder.context != 0) {
    room = smaller(room, decoder.context - static_cast<std::int32_t>(sequence.dropped) - sequence.length);
  }
  count = room = larger<std::int32_t>(room, 0);
  if (room > 0)
    TENON_RETURN_IF_FAILED(drafter.propose(&drafter, &engine, sequence.tokens, sequence.length, &count));
  return count >= 0 && count <= room ? TENON_OK : TENON_BAD_COUNT;
}

/// Every running sequence has one token and one row of a step. This is what is left.
struct Spare {
  std::int32_t tokens;
  std::int32_t rows;
};

tenon_status plan_feed(const tenon_engine& engine, const tenon_sequence& sequence, Spare& spare,
                       tenon_feed& feed) {
  const std::int32_t pending = sequence.length - sequence.fed;
  const std::int32_t count = smaller<std::int32_t>(pending, 1 + spare.tokens);
  const bool chooses = count == pending && sequence.length < sequence.max_length;
  spare.tokens -= count - 1;
  std::int32_t drafts = 0;
  if (chooses && sequence.drafter != nullptr) {
    drafts = smaller(spare.tokens, spare.rows);
    TENON_RETURN_IF_FAILED(ask_drafter(engine, sequence, drafts));
    spare = {spare.tokens - drafts, spare.rows - drafts};
  }
  feed = {instance_of(engine, sequence).state, count + drafts, chooses ? 1 + drafts : 0};
  return check_position(engine, sequence);  // Last, in case the drafter was given this very state.
}

/// Chooses each token as if there were no drafts. A row after the first counts only while the choices are
/// what was guessed, so the result is that of plain decoding, draw for draw.
tenon_status take_logits(const tenon_engine& engine, tenon_sequence& sequence, const tenon_feed& feed,
                         float* logits) {
  const std::int32_t drafts = larger<std::int32_t>(feed.wanted - 1, 0);
  sequence.fed += feed.count - drafts;
  if (feed.wanted == 0) {
    if (sequence.fed == sequence.max_length) sequence.phase = TENON_STOP_LENGTH;
    return TENON_OK;
  }
  std::int32_t accepted = 0;
  for (;; ++accepted, ++sequence.fed, logits += engine.decoder.vocabulary) {
    const std::int32_t guess = accepted < drafts ? sequence.tokens[sequence.fed] : -1;
    append_choice(engine, sequence, logits);
    if (sequence.phase != TENON_RUNNING || sequence.tokens[sequence.fed] != guess) break;
  }
  note_overwritten(sequence, sequence.fed);
  if (drafts == 0) return TENON_OK;
  tenon_drafter& drafter = *sequence.drafter;
  drafter.drafted += drafter.last_drafted = drafts;
  drafter.accepted += drafter.last_accepted = accepted;
  const tenon_instance instance = instance_of(engine, sequence);
  return engine.decoder.rewind(&instance, sequence.dropped + sequence.fed);
}

}  // namespace

TENON_LINK_ONCE tenon_status check_memory(const void* memory, std::size_t bytes, std::size_t needed) {
  if (needed == 0) return TENON_BAD_SETTING;
  if (memory == nullptr) return TENON_NULL_POINTER;
  if (reinterpret_cast<std::uintptr_t>(memory) % TENON_ALIGNMENT != 0) return TENON_MISALIGNED;
  return bytes >= needed ? TENON_OK : TENON_SHORT_MEMORY;
}

TENON_LINK_ONCE tenon_status check_engine(const tenon_engine* engine) {
  if (engine == nullptr || engine->instance == nullptr) return TENON_NULL_POINTER;
  return check_memory(engine->memory, engine->bytes,
                      tenon_engine_bytes(&engine->decoder, engine->rows, engine->budget));
}

TENON_LINK_ONCE tenon_status check_ids(const tenon_decoder& decoder, tenon_ids ids) {
  if (ids.count < 0) return TENON_TOO_SHORT;
  if (ids.count > 0 && ids.data == nullptr) return TENON_NULL_POINTER;
  for (const std::int32_t id : each(ids)) {
    if (id < 0 || id >= decoder.vocabulary) return TENON_BAD_TOKEN;
  }
  return TENON_OK;
}

TENON_LINK_ONCE tenon_instance instance_of(const tenon_engine& engine, const tenon_sequence& sequence) {
  tenon_instance instance = *engine.instance;
  if (sequence.state != nullptr) instance.state = sequence.state;
  return instance;
}

TENON_LINK_ONCE tenon_status check_position(const tenon_engine& engine, const tenon_sequence& sequence) {
  const tenon_instance instance = instance_of(engine, sequence);
  const std::int64_t position = engine.decoder.position(&instance);
  if (position != sequence.dropped + sequence.fed) return TENON_MOVED_STATE;
  const bool known = position <= 0 || sequence.stamp == 0 || sequence.stamp == stamp_of(instance.state);
  return known ? TENON_OK : TENON_MOVED_STATE;
}

TENON_LINK_ONCE void stamp(const tenon_engine& engine, tenon_sequence& sequence) {
  sequence.stamp = stamp_of(instance_of(engine, sequence).state);
}

TENON_LINK_ONCE tenon_status feed(const tenon_engine& engine, void* state, const std::int32_t* ids,
                                  std::int32_t count, std::int32_t wanted) {
  const tenon_feed only{state, count, wanted};
  return engine.decoder.step_batch(engine.instance, ids, &only, 1, Workspace(engine).logits);
}

TENON_LINK_ONCE tenon_status rewind_or_reset(const tenon_decoder& decoder, const tenon_instance& instance,
                                             std::int32_t& position) {
  const tenon_status status = decoder.rewind(&instance, position);
  return status == TENON_CANNOT_REWIND ? decoder.rewind(&instance, position = 0) : status;
}

extern "C" TENON_LINK_ONCE std::size_t tenon_engine_bytes(const tenon_decoder* decoder, std::int32_t rows,
                                                          std::int32_t budget) {
  if (decoder == nullptr || decoder->vocabulary <= 0 || rows <= 0 || budget < rows) return 0;
  return addressable(TENON_ENGINE_BYTES(decoder->vocabulary, rows, budget));
}

extern "C" TENON_LINK_ONCE tenon_status tenon_start(const tenon_engine* engine, tenon_sequence* sequence,
                                                    const std::int32_t* prompt, std::int32_t count,
                                                    std::int32_t max_tokens) {
  TENON_RETURN_IF_FAILED(check_engine(engine));
  if (sequence == nullptr) return TENON_NULL_POINTER;
  TENON_RETURN_IF_FAILED(check_request(engine->decoder, *sequence, 0, count, max_tokens));
  TENON_RETURN_IF_FAILED(check_ids(engine->decoder, {prompt, count}));

  std::int32_t shared = 0;
  if (sequence->dropped == 0 && !lies_in(*sequence, prompt) &&
      check_position(*engine, *sequence) == TENON_OK) {
    // The prompt's last token is always fed, for its logits.
    shared = common_length(prompt, sequence->tokens, smaller<std::int32_t>(sequence->fed, count - 1));
  }
  TENON_RETURN_IF_FAILED(rewind_or_reset(engine->decoder, instance_of(*engine, *sequence), shared));
  stamp(*engine, *sequence);
  sequence->fed = shared;
  sequence->dropped = 0;
  note_overwritten(*sequence, shared);
  begin(*sequence, prompt, count, max_tokens);
  return TENON_OK;
}

extern "C" TENON_LINK_ONCE tenon_status tenon_resume(const tenon_engine* engine, tenon_sequence* sequence,
                                                     std::int32_t kept, std::int32_t max_tokens) {
  TENON_RETURN_IF_FAILED(check_engine(engine));
  if (sequence == nullptr) return TENON_NULL_POINTER;
  if (sequence->fed == sequence->length) return TENON_NOT_RUNNING;
  if (kept < sequence->length - sequence->fed || kept > sequence->length) return TENON_BAD_SETTING;
  const std::int32_t dropped = sequence->length - kept;
  TENON_RETURN_IF_FAILED(
      check_request(engine->decoder, *sequence, sequence->dropped + dropped, kept, max_tokens));

  sequence->fed -= dropped;
  sequence->dropped += dropped;
  if (dropped > 0) note_overwritten(*sequence, 0);
  begin(*sequence, sequence->tokens + dropped, kept, max_tokens);
  return TENON_OK;
}

extern "C" TENON_LINK_ONCE tenon_status tenon_advance(const tenon_engine* engine, tenon_sequence* sequences,
                                                      std::int32_t count) {
  TENON_RETURN_IF_FAILED(check_engine(engine));
  if (sequences == nullptr) return TENON_NULL_POINTER;
  if (count < 0) return TENON_TOO_SHORT;
  std::int32_t running = 0;
  for (const tenon_sequence& sequence : each(sequences, count))
    running += sequence.phase == TENON_RUNNING ? 1 : 0;
  if (running == 0) return TENON_NOT_RUNNING;
  if (running > engine->rows) return TENON_TOO_FEW_ROWS;

  const Workspace workspace(*engine);
  Spare spare{engine->budget - running, engine->rows - running};
  tenon_feed* next = workspace.feeds;
  std::int32_t* ids = workspace.ids;
  for (const tenon_sequence& sequence : each(sequences, count)) {
    if (sequence.phase != TENON_RUNNING) continue;
    TENON_RETURN_IF_FAILED(plan_feed(*engine, sequence, spare, *next));
    copy_ids(ids, sequence.tokens + sequence.fed, next->count);
    ids += next++->count;
  }
  TENON_RETURN_IF_FAILED(engine->decoder.step_batch(engine->instance, workspace.ids, workspace.feeds, running,
                                                    workspace.logits));

  next = workspace.feeds;
  float* logits = workspace.logits;
  for (tenon_sequence& sequence : each(sequences, count)) {
    if (sequence.phase != TENON_RUNNING) continue;
    TENON_RETURN_IF_FAILED(take_logits(*engine, sequence, *next, logits));
    stamp(*engine, sequence);
    logits += static_cast<std::size_t>(next++->wanted) * engine->decoder.vocabulary;
  }
  return TENON_OK;
}

}  // namespace tenon::decoding
