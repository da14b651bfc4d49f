// What a Whisper checkpoint says about its input and its first tokens. Faults throw tenon::host::Error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "host/audio/log_mel.h"
#include "host/pipeline/generation_settings.h"
#include "host/pipeline/timestamps.h"

namespace tenon::host {

struct SpeechSettings {
  MelSettings mel;
  std::map<std::string, std::int32_t> languages;  ///< By codes such as "en". Empty for an English model.
  std::map<std::string, std::int32_t> tasks;
  std::optional<std::string> language;  ///< By default it is detected.
  std::string task = "transcribe";      ///< If empty, the prompt names none.
  Ids forced;  ///< What follows the start token, where the checkpoint has no tables to choose from.
  std::optional<Timestamps> timestamps;
  bool always_timestamps = false;  ///< Else only where the sound is longer than a window.

  /// None for a checkpoint without such tokens.
  [[nodiscard]] std::optional<std::int32_t> language_token(const std::optional<std::string>& code) const;
  [[nodiscard]] std::optional<std::int32_t> task_token() const;
};

/// What a caller asks for in place of the checkpoint's own choice.
struct SpeechChoice {
  std::optional<std::string> language;
  std::optional<std::string> task;
};

/// For a model that takes `frames` rows of `bins`.
SpeechSettings read_speech_settings(const std::filesystem::path& folder, int frames, int bins,
                                    const SpeechChoice& given = {});

}  // namespace tenon::host
