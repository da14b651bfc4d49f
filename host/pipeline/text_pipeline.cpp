#include "host/pipeline/text_pipeline.h"

#include <algorithm>
#include <utility>

#include "host/pipeline/status.h"

namespace tenon::host {
namespace {

void require_known(const Ids& ids, std::int32_t vocabulary, const std::string& what) {
  const auto unknown = std::ranges::find_if(ids, [&](std::int32_t id) { return id < 0 || id >= vocabulary; });
  if (unknown == ids.end()) return;
  throw Error(what + " has the token id " + std::to_string(*unknown) + "\n  the model's ids go from 0 to " +
              std::to_string(vocabulary - 1));
}

}  // namespace

TextPipeline::TextPipeline(const TextModel& model, const std::filesystem::path& folder)
    : TextPipeline(model, Tokenizer(folder), read_generation_settings(folder)) {}

TextPipeline::TextPipeline(const TextModel& model, std::optional<Tokenizer> tokenizer,
                           GenerationSettings defaults)
    : settings(std::move(defaults)), model_(model), tokenizer_(std::move(tokenizer)) {}

const Tokenizer& TextPipeline::tokenizer() const {
  if (!tokenizer_) throw Error("text needs a tokenizer, and this model has none");
  return *tokenizer_;
}

Prompt TextPipeline::prompt_of(Ids ids) const {
  const auto is_text = [&](std::int32_t id) { return tokenizer_ && !tokenizer_->is_special(id); };
  const bool continued = std::ranges::any_of(ids, is_text);
  return {std::move(ids), continued};
}

void TextPipeline::check(const Prompt& prompt) const {
  const bool is_source = model_.encodes_ids();
  const std::int32_t limit = model_.prompt_limit();
  if (prompt.ids.empty()) throw Error("the prompt is empty");
  if (limit != 0 && std::ssize(prompt.ids) > limit) {
    throw Error("the prompt is too long: it has " + std::to_string(prompt.ids.size()) +
                " tokens, and the model's " + (is_source ? "bound is " : "context is ") +
                std::to_string(limit) + "\n  shorten it, or raise --context if the model allows it");
  }
  if (!is_source) require_known(prompt.ids, model_.decoder.vocabulary, "the prompt");
}

void TextPipeline::check_settings() const {
  if (settings.do_sample && !settings.sampling_refusal.empty()) throw Error(settings.sampling_refusal);
  if (!settings.stop_strings.empty() && !tokenizer_)
    throw Error("stop_strings need a tokenizer, and there is none");
  const std::int32_t vocabulary = model_.decoder.vocabulary;
  require_known(settings.forced_start, vocabulary, "the forced start");
  require_known({settings.forced_bos_token_id.value_or(0)}, vocabulary, "forced_bos_token_id");
  require_known(settings.forced_eos_token_id, vocabulary, "forced_eos_token_id");
  for (const Ids& words : settings.bad_words_ids) require_known(words, vocabulary, "bad_words_ids");
  const auto refuse_with_beams = [&](bool wanted, const std::string& what) {
    if (!wanted || settings.num_beams == 1) return;
    throw Error("beam search (num_beams is " + std::to_string(settings.num_beams) + ") does not go with " +
                what + "\n  use one beam, or do without that");
  };
  refuse_with_beams(settings.do_sample, "sampling (do_sample)");
  refuse_with_beams(settings.log_probabilities, "log-probabilities");
  refuse_with_beams(settings.prompt_lookup || draft, "speculation");
  if (!draft) return;
  if (draft->encodes_ids() != model_.encodes_ids()) {
    throw Error("only one of the model and its draft model has an encoder of text");
  }
  if (draft->decoder.vocabulary != model_.decoder.vocabulary) {
    throw Error("the draft model has a vocabulary of " + std::to_string(draft->decoder.vocabulary) +
                ", and the model one of " + std::to_string(model_.decoder.vocabulary) +
                "\n  they must be the same");
  }
}

std::optional<tenon_drafter> TextPipeline::drafter(const std::optional<Engine>& draft_engine) const {
  if (!draft_engine && !settings.prompt_lookup) return std::nullopt;
  tenon_drafter chosen = draft_engine ? tenon_model_drafter(&*draft_engine) : tenon_lookup_drafter();
  chosen.most = settings.draft_tokens.value_or(chosen.most);
  return chosen;
}

void TextPipeline::encode(const tenon_instance& instance, const Prompt& prompt) const {
  check(prompt);
  if (!model_.encodes_ids()) return;
  const auto count = static_cast<std::int32_t>(prompt.ids.size());
  require_ok(model_.decoder.encode(&instance, prompt.ids.data(), count));
  if (draft) require_ok(draft->decoder.encode(draft->instance, prompt.ids.data(), count));
}

Answer TextPipeline::complete(std::string_view prompt, const Listener& listener) {
  return generate(prompt_of(tokenizer().encode(prompt)), listener);
}

Answer TextPipeline::generate(const Prompt& prompt, const Listener& listener) {
  check_settings();
  std::optional<Engine> draft_engine;
  if (draft) draft_engine.emplace(draft->decoder, *draft->instance, 1);
  const std::optional<tenon_drafter> guesser = drafter(draft_engine);
  const Engine engine(model_.decoder, *model_.instance, settings.num_beams + (guesser ? guesser->most : 0));
  encode(*model_.instance, prompt);
  lane_.start(engine, prompt, settings, guesser);
  if (settings.num_beams > 1) return search(engine, listener);
  while (sequence_.phase == TENON_RUNNING && !listener.stops()) {
    require_ok(tenon_advance(&engine, &sequence_, 1));
    lane_.collect(listener);
  }
  return lane_.finish(listener);
}

Answer TextPipeline::search(const tenon_engine& engine, const Listener& listener) {
  const Mapping memory(tenon_beams_bytes(&model_.decoder, settings.num_beams, sequence_.capacity),
                       Pages::small);
  tenon_beams beams{.width = settings.num_beams,
                    .length_penalty = settings.length_penalty,
                    .early_stopping = settings.early_stopping,
                    .renormalize_logits = settings.renormalize_logits ? 1 : 0,
                    .memory = memory.data(),
                    .bytes = memory.size()};
  while (sequence_.phase == TENON_RUNNING && !listener.stops())
    require_ok(tenon_search(&engine, &sequence_, &beams));
  lane_.collect(listener);
  Answer answer = lane_.finish(listener);
  if (answer.stop != TENON_IDLE) answer.score = tenon_hypotheses(&beams)->score;
  return answer;
}

}  // namespace tenon::host
