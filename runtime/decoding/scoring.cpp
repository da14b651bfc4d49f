// The logits of chosen rows of a text, and the log-probabilities of the tokens that follow them.
#include "runtime/decoding/internal.h"

namespace tenon::decoding {
namespace {

/// The index in the text of the chosen row `number`, or the text's count after the last.
std::int32_t chosen_row(const tenon_scoring& scoring, std::int32_t number) {
  if (scoring.rows.data == nullptr) return number;
  return number < scoring.rows.count ? scoring.rows.data[number] : scoring.text.count;
}

/// All that could stop a text half way is refused before its first step.
tenon_status check_text(const tenon_engine& engine, const tenon_scoring& scoring) {
  const tenon_decoder& decoder = engine.decoder;
  if (scoring.text.count == 0) return TENON_TOO_SHORT;
  TENON_RETURN_IF_FAILED(check_ids(decoder, scoring.text));
  if (scoring.rows.count < 0 || (scoring.rows.count > 0 && scoring.rows.data == nullptr))
    return TENON_BAD_SETTING;
  std::int32_t previous = -1;
  for (const std::int32_t row : each(scoring.rows)) {
    if (row <= previous || row >= scoring.text.count) return TENON_BAD_SETTING;
    previous = row;
  }
  const bool fits =
      decoder.context == 0 || decoder.position(engine.instance) + scoring.text.count <= decoder.context;
  return fits ? TENON_OK : TENON_CONTEXT_FULL;
}

tenon_status take_row(const tenon_engine& engine, tenon_scoring& scoring, const float* logits) {
  const std::int32_t row = chosen_row(scoring, scoring.scored);
  if (scoring.visit != nullptr) scoring.visit(scoring.visitor, row, logits);
  if (scoring.log_probabilities != nullptr && row + 1 < scoring.text.count) {
    float shift = 0;
    TENON_RETURN_IF_FAILED(log_sum_exp(engine, logits, shift));
    scoring.log_probabilities[scoring.scored] = logits[scoring.text.data[row + 1]] - shift;
  }
  ++scoring.scored;
  return TENON_OK;
}

}  // namespace

extern "C" TENON_LINK_ONCE tenon_status tenon_score(const tenon_engine* engine, tenon_scoring* scoring) {
  TENON_RETURN_IF_FAILED(check_engine(engine));
  if (scoring == nullptr) return TENON_NULL_POINTER;
  if (scoring->fed == 0) TENON_RETURN_IF_FAILED(check_text(*engine, *scoring));
  const std::int32_t fed = scoring->fed;
  const std::int32_t first = chosen_row(*scoring, scoring->scored);
  if (fed >= scoring->text.count || first < fed) return TENON_NOT_RUNNING;

  // A step gives logits for its last rows, so it ends where a run of chosen rows does.
  const std::int32_t reach = fed + smaller(engine->budget, scoring->text.count - fed);
  std::int32_t wanted = 0;
  while (wanted < engine->rows && first + wanted < reach &&
         chosen_row(*scoring, scoring->scored + wanted) == first + wanted) {
    ++wanted;
  }
  const std::int32_t end = wanted > 0 ? first + wanted : reach;
  TENON_RETURN_IF_FAILED(feed(*engine, engine->instance->state, scoring->text.data + fed, end - fed, wanted));
  scoring->fed = end;
  for (const float* logits = Workspace(*engine).logits; wanted > 0; --wanted) {
    TENON_RETURN_IF_FAILED(take_row(*engine, *scoring, logits));
    logits += engine->decoder.vocabulary;
  }
  return TENON_OK;
}

}  // namespace tenon::decoding
