// From sound of any length to text, for a generated Whisper. Faults throw tenon::host::Error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "host/audio/audio_file.h"
#include "host/pipeline/speech_settings.h"
#include "host/pipeline/text_pipeline.h"

namespace tenon::host {

/// The type of NAME_encode.
using EncodeSpeech = tenon_status(const tenon_instance*, const float* features, std::int32_t frames);

struct Transcript : Answer {
  std::optional<std::string> language;  ///< As given or detected.
  double seconds = 0;                   ///< Of the sound that was heard.
};

/// Holds one window of sound at a time. Timestamps tell where the next one starts, so that no word is cut.
/// The pipeline's settings apply to each window.
class Transcriber {
 public:
  /// The pipeline has the model's decoder, and must outlive it.
  Transcriber(TextPipeline& pipeline, EncodeSpeech* encoder, SpeechSettings settings);

  /// `source` has the sample rate of the settings.
  Transcript transcribe(const SampleSource& source, const Listener& listener = {});

 private:
  void encode(std::span<const float> samples);
  std::optional<std::string> detect_language();
  [[nodiscard]] Prompt prompt(const std::optional<std::string>& language, bool with_timestamps) const;
  /// Generates with `changed` in place of the pipeline's settings.
  Answer generate(const Prompt& first_tokens, GenerationSettings changed, const Listener& listener);
  void follow_timestamps(const SampleSource& source, std::vector<float>& samples, const Listener& listener,
                         Transcript& transcript);

  TextPipeline& pipeline_;
  EncodeSpeech* encoder_;
  SpeechSettings settings_;
};

}  // namespace tenon::host
