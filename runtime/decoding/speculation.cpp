// Where guesses come from, and how many are worth making. The engine checks them.
#include "runtime/decoding/internal.h"

namespace tenon::decoding {
namespace {

// With the token that was chosen, they fill the rows that cost one read of the weights.
constexpr std::int32_t kMostDrafts = layout::kStreamRows - 1;
constexpr std::int32_t kFirstWidth = 3;

// A wasted guess costs a tenth of a step, so one in every 17 steps costs under 1%.
constexpr std::int32_t kLongestPause = 16;

// One equal token predicts little, and beyond 8 a longer match is no better a sign.
constexpr std::int32_t kShortestMatch = 2;
constexpr std::int32_t kLongestMatch = 8;

/// Widens while all guesses hold, narrows when they do not, and pauses ever longer while none does.
std::int32_t worth_guessing(tenon_drafter& drafter, std::int32_t room) {
  if (drafter.last_drafted > 0) {
    const std::int32_t held = drafter.last_accepted;
    const std::int32_t reached = smaller<std::int32_t>(larger(drafter.width, held), drafter.most / 2);
    drafter.width = held == drafter.last_drafted ? smaller<std::int32_t>((2 * reached) + 1, drafter.most)
                                                 : larger<std::int32_t>(held + 1, drafter.width / 2);
    drafter.failures = held > 0 ? 0 : smaller(drafter.failures + 1, kLongestPause);
    drafter.pause = smaller<std::int32_t>((1 << drafter.failures) / 4, kLongestPause);
    drafter.last_drafted = 0;
  }
  if (drafter.pause == 0) return smaller(drafter.width, room);
  --drafter.pause;
  return 0;
}

struct Match {
  std::int32_t end = 0;
  std::int32_t length = 0;
};

/// The latest of the longest earlier places where the last tokens stand.
Match find_match(const std::int32_t* tokens, std::int32_t length) {
  Match best;
  for (std::int32_t end = length - 1; end > 0 && best.length < kLongestMatch; --end) {
    const std::int32_t longest = smaller(end, kLongestMatch);
    std::int32_t equal = 0;
    while (equal < longest && tokens[end - 1 - equal] == tokens[length - 1 - equal]) ++equal;
    if (equal > best.length) best = {end, equal};
  }
  return best;
}

tenon_status look_up(tenon_drafter* self, const tenon_engine*, std::int32_t* tokens, std::int32_t length,
                     std::int32_t* count) {
  const std::int32_t worth = worth_guessing(*self, *count);
  const Match match = worth > 0 ? find_match(tokens, length) : Match{};
  // A short match is often chance, and earns only as many guesses as it has tokens.
  *count = match.length == kLongestMatch ? worth : smaller(worth, match.length);
  if (match.length < kShortestMatch) *count = 0;
  // One by one, so that a copy which reaches its own start goes on repeating.
  for (std::int32_t index = 0; index < *count; ++index) tokens[length + index] = tokens[match.end + index];
  return TENON_OK;
}

tenon_status run_draft_model(tenon_drafter* self, const tenon_engine* engine, std::int32_t* tokens,
                             std::int32_t length, std::int32_t* count) {
  const auto* draft = static_cast<const tenon_engine*>(self->source);
  TENON_RETURN_IF_FAILED(check_engine(draft));
  const tenon_decoder& decoder = draft->decoder;
  if (decoder.vocabulary != engine->decoder.vocabulary) return TENON_OTHER_VOCABULARY;
  if (draft->instance->state == engine->instance->state) return TENON_REPEATED_STATE;
  if (draft->memory == engine->memory) return TENON_BAD_SETTING;  // The engine's holds half a batch.

  std::int32_t worth = worth_guessing(*self, *count);
  if (decoder.rewind_tokens != 0) worth = smaller(worth, decoder.rewind_tokens);
  if (decoder.context != 0) worth = smaller<std::int32_t>(worth, decoder.context + 1 - length);
  *count = 0;
  if (worth <= 0) return TENON_OK;

  std::int32_t& fed = self->unchanged;
  fed = smaller<std::int32_t>(fed, length - 1);
  TENON_RETURN_IF_FAILED(rewind_or_reset(decoder, *draft->instance, fed));
  while (*count < worth) {
    const std::int32_t pending = length + *count - fed;
    const bool behind = pending > draft->budget;  // It catches up with a long prompt over several steps.
    const std::int32_t taken = behind ? draft->budget : pending;
    TENON_RETURN_IF_FAILED(feed(*draft, draft->instance->state, tokens + fed, taken, behind ? 0 : 1));
    fed += taken;
    // A draft model whose logits are not finite has no guess, which harms no result.
    if (behind || decoder.passes.largest(Workspace(*draft).logits, tokens + fed) != TENON_OK) break;
    ++*count;
  }
  return TENON_OK;
}

}  // namespace

extern "C" TENON_LINK_ONCE tenon_drafter tenon_lookup_drafter() {
  return {.propose = look_up, .most = kMostDrafts, .width = kFirstWidth};
}

extern "C" TENON_LINK_ONCE tenon_drafter tenon_model_drafter(const tenon_engine* draft) {
  return {.propose = run_draft_model, .source = draft, .most = kMostDrafts, .width = kFirstWidth};
}

}  // namespace tenon::decoding
