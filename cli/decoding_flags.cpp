#include "cli/decoding_flags.h"

#include "cli/ids.h"
#include "cli/text.h"

namespace tenon::cli {
namespace {

host::Ids ids_of(const std::string& text, std::string_view flag, int vocabulary) {
  const codegen::Array ids = parse_ids(text, flag);
  if (ids.rows == 0) throw Error("{} is empty", flag);
  check_ids(ids, vocabulary, flag);
  return {ids.values.begin(), ids.values.end()};
}

/// A flag that chooses between greedy decoding, sampling and beams overrides the checkpoint's choice.
void choose_method(const DecodingFlags& flags, host::GenerationSettings& settings) {
  if (flags.temperature || flags.top_k || flags.top_p || flags.min_p) {
    settings.do_sample = flags.temperature != 0;
    settings.num_beams = 1;
    if (settings.temperature == 0) settings.temperature = 1;  // A checkpoint's 0 would undo --top-k.
  } else if (flags.beams > 1) {
    settings.do_sample = false;
  }
  settings.num_beams = flags.beams.value_or(settings.num_beams);
  if (flags.length_penalty && settings.num_beams == 1) throw Error("--length-penalty needs --beams above 1");
  if (flags.draft_tokens && !flags.lookup && !flags.draft)
    throw Error("--draft-tokens needs --lookup or --draft");
}

/// By --min-tokens and --force, with the tokens that the checkpoint forces before and after them.
int tokens_asked_for(const DecodingFlags& flags, const host::GenerationSettings& settings) {
  int forced = static_cast<int>(settings.forced_start.size());
  if (forced > 0 && settings.forced_bos_token_id) ++forced;
  const int tokens = std::max(flags.min_tokens.value_or(0), forced);
  return tokens > 0 && !settings.forced_eos_token_id.empty() ? tokens + 1 : tokens;
}

}  // namespace

void apply_flags(const DecodingFlags& flags, int vocabulary, host::GenerationSettings& settings) {
  choose_method(flags, settings);
  const auto take = [](const auto& given, auto& setting) {
    if (given) setting = *given;
  };
  if (flags.min_tokens && flags.max_tokens && *flags.min_tokens > *flags.max_tokens) {
    throw Error("--min-tokens {} is more than --max-tokens {}", *flags.min_tokens, *flags.max_tokens);
  }
  if (flags.max_tokens) settings.max_new_tokens = flags.max_tokens;
  if (flags.min_tokens) settings.min_new_tokens = flags.min_tokens;
  take(flags.temperature, settings.temperature);
  take(flags.top_k, settings.top_k);
  take(flags.top_p, settings.top_p);
  take(flags.min_p, settings.min_p);
  take(flags.repetition_penalty, settings.repetition_penalty);
  take(flags.no_repeat_ngram, settings.no_repeat_ngram_size);
  take(flags.length_penalty, settings.length_penalty);
  settings.seed = flags.seed;
  settings.draft_tokens = flags.draft_tokens;
  settings.log_probabilities = flags.logprobs;
  settings.prompt_lookup = flags.lookup;
  if (!flags.force.empty()) settings.forced_start = ids_of(flags.force, "--force", vocabulary);
  if (!flags.max_tokens) settings.least_limit = tokens_asked_for(flags, settings);
  for (const std::string& text : flags.ban) {
    const host::Ids ids = ids_of(text, "--ban", vocabulary);
    if (ids.size() == 1) {
      settings.suppress_tokens.push_back(ids[0]);  // As a bad word, an EOS would be let through.
    } else {
      settings.bad_words_ids.push_back(ids);
    }
  }
  if (!flags.stop.empty()) settings.stop_strings.clear();
  for (const std::string& text : flags.stop) {
    if (text.empty()) throw Error("--stop is empty");
    settings.stop_strings.push_back(checked_text(text, "--stop"));
  }
}

}  // namespace tenon::cli
