// The loop that turns a prompt into tokens. It runs in the caller's code and needs no SIMD flags.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "runtime/tenon.h"

namespace tenon {

enum class Stop : std::uint8_t { eos, length, context, error };

struct Generation {
  tenon_status status = TENON_OK;  ///< The cause, where `stop` is `error`.
  Stop stop = Stop::length;
  std::int32_t tokens = 0;
};

/// A generated decoder's entry points for ids in and logits out.
struct Decoder {
  tenon_status (*step)(const tenon_instance*, const std::int32_t* ids, std::int32_t count,
                       std::int32_t wanted, float* logits);
  tenon_status (*pick)(const float* logits, std::int32_t* token);
  std::span<const std::int32_t> eos;
};

/// Feeds `prompt`, then calls `emit(token)` for up to `max_tokens` new tokens, a final EOS included.
/// The last token emitted has not been fed. `logits` has room for one row.
template <class Emit>
Generation generate(const Decoder& decoder, const tenon_instance& instance,
                    std::span<const std::int32_t> prompt, std::int32_t max_tokens, float* logits,
                    Emit&& emit) {
  if (prompt.size() > INT32_MAX) return {TENON_TOO_LONG, Stop::error, 0};
  std::int32_t token = 0;
  for (std::int32_t tokens = 0; tokens < max_tokens; ++tokens) {
    tenon_status status =
        decoder.step(&instance, prompt.data(), static_cast<std::int32_t>(prompt.size()), 1, logits);
    if (status == TENON_CONTEXT_FULL && tokens > 0) return {TENON_OK, Stop::context, tokens};
    if (status == TENON_OK) status = decoder.pick(logits, &token);
    if (status != TENON_OK) return {status, Stop::error, tokens};
    emit(token);
    if (std::ranges::find(decoder.eos, token) != decoder.eos.end()) return {TENON_OK, Stop::eos, tokens + 1};
    prompt = {&token, 1};
  }
  return {TENON_OK, Stop::length, std::max(max_tokens, std::int32_t{0})};
}

}  // namespace tenon
