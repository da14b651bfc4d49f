#include "host/pipeline/transcriber.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "host/pipeline/status.h"

namespace tenon::host {
namespace {

// The encoder's stride, which makes a timestamp's step 20 ms.
constexpr int kFramesInStep = 2;

/// Fills a window, and one sample more if the sound goes on beyond it.
void top_up(std::vector<float>& samples, const SampleSource& source, const MelSettings& mel) {
  const std::size_t kept = samples.size();
  samples.resize(mel.samples() + 1);
  samples.resize(kept + source(std::span(samples).subspan(kept)));
}

}  // namespace

Transcriber::Transcriber(TextPipeline& pipeline, EncodeSpeech* encoder, SpeechSettings settings)
    : pipeline_(pipeline), encoder_(encoder), settings_(std::move(settings)) {
  // An unknown language or task fails here.
  pipeline_.check(prompt(settings_.language, false));
}

void Transcriber::encode(std::span<const float> samples) {
  require_ok(
      encoder_(pipeline_.model().instance, log_mel(samples, settings_.mel).data(), settings_.mel.frames));
}

Answer Transcriber::generate(const Prompt& first_tokens, GenerationSettings changed,
                             const Listener& listener) {
  struct Swap {
    GenerationSettings& place;
    GenerationSettings usual;
    ~Swap() { place = std::move(usual); }
  };
  const int context = changed.usual_new_tokens = pipeline_.model().decoder.context;
  if (changed.max_length) {  // For Whisper alone, transformers does not count the first tokens.
    changed.max_length = std::min(*changed.max_length + static_cast<int>(first_tokens.ids.size()), context);
  }
  const Swap swap{pipeline_.settings, std::exchange(pipeline_.settings, std::move(changed))};
  return pipeline_.generate(first_tokens, listener);
}

std::optional<std::string> Transcriber::detect_language() {
  if (settings_.languages.empty()) return std::nullopt;
  std::map<std::int32_t, std::string> codes;
  for (const auto& [code, id] : settings_.languages) codes[id] = code;
  const auto only_languages = [&](std::span<const std::int32_t> /*tokens*/, std::span<float> scores) {
    for (std::int32_t id = 0; id < std::ssize(scores); ++id) {
      if (!codes.contains(id)) scores[id] = -std::numeric_limits<float>::infinity();
    }
  };
  return codes.at(
      generate({{pipeline_.model().decoder.start_token}}, {.max_new_tokens = 1, .mask = only_languages}, {})
          .ids.at(0));
}

Prompt Transcriber::prompt(const std::optional<std::string>& language, bool with_timestamps) const {
  Ids ids = settings_.forced;
  ids.insert(ids.begin(), pipeline_.model().decoder.start_token);
  for (const auto token : {settings_.language_token(language), settings_.task_token()}) {
    if (token) ids.push_back(*token);
  }
  if (!with_timestamps && settings_.timestamps) ids.push_back(settings_.timestamps->none);
  return {ids};
}

Transcript Transcriber::transcribe(const SampleSource& source, const Listener& listener) {
  if (!pipeline_.settings.stop_strings.empty() || !pipeline_.settings.forced_start.empty() ||
      pipeline_.draft) {
    throw Error("speech does not go with stop strings, forced tokens or a draft model");
  }
  std::vector<float> samples;
  top_up(samples, source, settings_.mel);
  encode(samples);
  Transcript transcript;
  transcript.language = settings_.language ? settings_.language : detect_language();
  if (std::ssize(samples) > settings_.mel.samples() || settings_.always_timestamps) {
    follow_timestamps(source, samples, listener, transcript);
  } else {
    static_cast<Answer&>(transcript) =
        generate(prompt(transcript.language, false), pipeline_.settings, listener);
    // The start token is left from detecting the language, not from the caller.
    transcript.reused_tokens = 0;
    transcript.seconds = static_cast<double>(samples.size()) / settings_.mel.sample_rate;
  }
  return transcript;
}

void Transcriber::follow_timestamps(const SampleSource& source, std::vector<float>& samples,
                                    const Listener& listener, Transcript& transcript) {
  if (!settings_.timestamps) {
    throw Error(
        "the sound is longer than the model's window, and the checkpoint has no no_timestamps_token_id\n"
        "  cut the sound, or use the generation_config.json of the Whisper that it was trained from");
  }
  const Timestamps& timestamps = *settings_.timestamps;
  const MelSettings& mel = settings_.mel;
  GenerationSettings rules = pipeline_.settings;
  rules.mask = [&, own = rules.mask](std::span<const std::int32_t> tokens, std::span<float> scores) {
    if (own) own(tokens, scores);
    timestamps.constrain(tokens, scores);
  };
  std::optional<TextStream> stream;
  if (pipeline_.has_tokenizer()) stream.emplace(pipeline_.tokenizer());
  const auto keep = [&](const Answer& window, std::size_t index) {
    const std::int32_t id = transcript.ids.emplace_back(window.ids[index]);
    if (rules.log_probabilities) transcript.log_probabilities.push_back(window.log_probabilities[index]);
    const std::string piece = stream && id < timestamps.eos ? stream->push(id) : "";
    transcript.text += piece;
    listener.tell({&id, 1}, piece);
  };

  transcript.stop = TENON_STOP_EOS;
  while (true) {
    const Answer window =
        generate(prompt(transcript.language, true), rules, {.wants_to_stop = listener.wants_to_stop});
    const bool ended = window.stop == TENON_STOP_EOS;
    const std::span tokens = std::span(window.ids).first(window.ids.size() - (ended ? 1 : 0));
    const Timestamps::Cut cut =
        timestamps.cut(tokens, mel.frames / kFramesInStep, std::ssize(samples) > mel.samples());
    for (std::size_t index = rules.forced_start.size(); index < cut.tokens; ++index) keep(window, index);
    rules.forced_start = cut.overlap;
    // Unless the next window takes up the rest, a limit has cost words.
    if (window.stop == TENON_IDLE || (!ended && cut.tokens == tokens.size())) transcript.stop = window.stop;
    transcript.seed = rules.seed = window.seed;
    transcript.prompt_tokens += window.prompt_tokens;
    transcript.drafted += window.drafted;
    transcript.accepted += window.accepted;
    if (window.stop == TENON_IDLE) break;

    const auto heard = std::min({std::ssize(samples), std::ptrdiff_t{mel.samples()},
                                 std::ptrdiff_t{cut.steps} * kFramesInStep * mel.hop});
    transcript.seconds += static_cast<double>(heard) / mel.sample_rate;
    samples.erase(samples.begin(), samples.begin() + heard);
    top_up(samples, source, mel);
    if (samples.empty()) {
      if (ended) keep(window, tokens.size());
      break;
    }
    encode(samples);
  }
  const std::string rest = stream ? stream->finish() : "";
  transcript.text += rest;
  listener.tell({}, rest);
}

}  // namespace tenon::host
