#include "host/pipeline/lane.h"

#include <algorithm>
#include <random>

#include "host/pipeline/status.h"

namespace tenon::host {
namespace {

tenon_ids view_of(const Ids& ids) { return {ids.data(), static_cast<std::int32_t>(ids.size())}; }

}  // namespace

void Lane::reserve(std::int64_t tokens) {
  if (tokens <= sequence_.capacity) return;
  sequence_.capacity = static_cast<std::int32_t>(std::min<std::int64_t>(tokens, INT32_MAX));
  auto larger = std::make_unique<Mapping>(sizeof(std::int32_t) * sequence_.capacity, Pages::small);
  auto* moved = static_cast<std::int32_t*>(larger->data());
  std::copy_n(sequence_.tokens, sequence_.fed, moved);
  sequence_.tokens = moved;
  tokens_ = std::move(larger);
  log_probabilities_ = std::make_unique<Mapping>(sizeof(float) * sequence_.capacity, Pages::small);
}

void Lane::adopt(std::span<const std::int32_t> fed) {
  reserve(std::ssize(fed));
  std::ranges::copy(fed, sequence_.tokens);
  sequence_.fed = static_cast<std::int32_t>(fed.size());
  sequence_.stamp = 0;  // The state was changed from outside, and these tokens are what it holds.
}

void Lane::set_rules(std::int32_t prompt_length) {
  const GenerationSettings& settings = *settings_;
  bad_words_.clear();
  for (const Ids& words : settings.bad_words_ids) bad_words_.push_back(view_of(words));
  forced_.clear();
  if (settings.forced_bos_token_id && prompt_length == 1)
    forced_.push_back({1, *settings.forced_bos_token_id});
  for (const std::int32_t id : settings.forced_start) {
    forced_.push_back({prompt_length + static_cast<std::int32_t>(forced_.size()), id});
  }
  tenon_sampling& sampling = sequence_.sampling;
  sampling = {.repetition_penalty = settings.repetition_penalty == 1 ? 0 : settings.repetition_penalty,
              .no_repeat_ngram_size = settings.no_repeat_ngram_size,
              .bad_words = bad_words_.data(),
              .bad_word_count = static_cast<std::int32_t>(bad_words_.size()),
              .min_length = settings.min_new_tokens ? 0 : settings.min_length,
              .min_new_tokens = settings.min_new_tokens.value_or(0),
              .forced = forced_.data(),
              .forced_count = static_cast<std::int32_t>(forced_.size()),
              .forced_eos = view_of(settings.forced_eos_token_id),
              .suppress = view_of(settings.suppress_tokens),
              .begin_suppress = view_of(settings.begin_suppress_tokens)};
  if (settings.mask) {
    sampling.masker = this;
    sampling.mask = [](void* masker, const std::int32_t* tokens, std::int32_t length, float* scores) {
      const Lane& lane = *static_cast<const Lane*>(masker);
      lane.settings_->mask({tokens + lane.sequence_.prompt_length, tokens + length},
                           {scores, scores + lane.vocabulary_});
    };
  }
  if (!settings.do_sample) return;
  sampling.temperature = settings.temperature;
  sampling.top_k = settings.top_p == 0 ? 1 : settings.top_k;  // To the engine, a top-p of 0 is none.
  sampling.top_p = settings.top_p == 1 ? 0 : settings.top_p;
  sampling.min_p = settings.min_p;
  sampling.seed = settings.seed ? *settings.seed : std::random_device()();
  answer_.seed = sampling.seed;
}

void Lane::set_stop_strings() {
  stop_strings_.clear();
  for (const std::string& text : settings_->stop_strings) stop_strings_.push_back({text.data(), text.size()});
  tenon_sampling& sampling = sequence_.sampling;
  sampling.stop_strings = stop_strings_.data();
  sampling.stop_string_count = static_cast<std::int32_t>(stop_strings_.size());
  sampling.speller = this;
  sampling.spell = [](const void* speller, std::int32_t id) {
    const std::string& text = static_cast<const Lane*>(speller)->spelling(id);
    return tenon_bytes{text.data(), text.size()};
  };
}

// A stop string may name a special token, although the text leaves those out.
const std::string& Lane::spelling(std::int32_t id) const {
  const auto [entry, is_new] = spellings_.try_emplace(id);
  if (is_new && tokenizer_) {
    entry->second =
        tokenizer_->is_special(id) ? tokenizer_->decode({&id, 1}, false) : tokenizer_->piece_bytes(id);
  }
  return entry->second;
}

void Lane::start(const tenon_engine& engine, const Prompt& prompt, const GenerationSettings& settings,
                 const std::optional<tenon_drafter>& drafter) {
  const bool is_source = engine.decoder.encode != nullptr;
  const tenon_ids ids = is_source ? tenon_ids{&engine.decoder.start_token, 1} : view_of(prompt.ids);
  const int new_tokens = settings.new_tokens_after(ids.count);
  const std::int64_t longest = std::int64_t{ids.count} + new_tokens;
  reserve(engine.decoder.context == 0 ? longest
                                      : std::min<std::int64_t>(longest, engine.decoder.context + 1));

  settings_ = &settings;
  vocabulary_ = engine.decoder.vocabulary;
  answer_ = {};
  set_rules(ids.count);
  set_stop_strings();
  sequence_.log_probabilities =
      settings.log_probabilities ? static_cast<float*>(log_probabilities_->data()) : nullptr;
  drafter_ = drafter.value_or(tenon_drafter{});
  sequence_.drafter = drafter ? &drafter_ : nullptr;
  require_ok(tenon_start(&engine, &sequence_, ids.data, ids.count, new_tokens));

  answer_.prompt_tokens = std::ssize(prompt.ids);
  answer_.reused_tokens = sequence_.fed;
  released_ = 0;
  if (tokenizer_)
    stream_.emplace(*tokenizer_, DecodeOptions{.continues_text = prompt.continued && !is_source});
}

std::size_t Lane::start_of_possible_stop() const {
  for (std::size_t place = released_; place < answer_.text.size(); ++place) {
    const std::string_view rest = std::string_view(answer_.text).substr(place);
    const auto may_be = [&](std::string_view stop) {
      return stop.starts_with(rest) || rest.starts_with(stop);
    };
    if (std::ranges::any_of(settings_->stop_strings, may_be)) return place;
  }
  return answer_.text.size();
}

void Lane::release(std::size_t end, const Listener& listener) {
  listener.tell({}, std::string_view(answer_.text).substr(released_, end - released_));
  released_ = end;
}

void Lane::collect(const Listener& listener) {
  const std::span<const std::int32_t> fresh(sequence_.tokens + sequence_.prompt_length + answer_.ids.size(),
                                            sequence_.tokens + sequence_.length);
  for (const std::int32_t id : fresh) {
    answer_.ids.push_back(id);
    if (stream_) answer_.text += stream_->push(id);
  }
  listener.tell(fresh, {});
  release(start_of_possible_stop(), listener);
  if (sequence_.phase == TENON_STOP_ERROR) {
    throw Error(std::string(tenon_status_text(sequence_.status)) + ", or every token is banned");
  }
}

Answer Lane::finish(const Listener& listener) {
  answer_.stop = sequence_.phase == TENON_RUNNING ? TENON_IDLE : sequence_.phase;
  sequence_.phase = TENON_IDLE;
  if (stream_) answer_.text += stream_->finish();
  std::size_t end = answer_.text.size();
  for (const std::string& stop : settings_->stop_strings)
    end = std::min(end, answer_.text.find(stop, released_));
  if (answer_.stop == TENON_STOP_STRING) answer_.text.resize(end);
  release(answer_.text.size(), listener);

  if (const float* values = sequence_.log_probabilities) {
    answer_.log_probabilities.assign(values, values + answer_.ids.size());
  }
  answer_.drafted = drafter_.drafted;
  answer_.accepted = drafter_.accepted;
  return std::move(answer_);
}

}  // namespace tenon::host
