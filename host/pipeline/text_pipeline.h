// From a prompt to an answer, for a generated decoder or encoder-decoder. Faults throw tenon::host::Error.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "host/pipeline/answer.h"
#include "host/pipeline/engine.h"
#include "host/pipeline/lane.h"
#include "host/text/tokenizer.h"

namespace tenon::host {

struct TextModel {
  const tenon_instance* instance;  ///< Initialised. Nothing else may feed it between the pipeline's calls.
  tenon_decoder decoder;           ///< From NAME_decoder().
  std::int32_t max_source_tokens = 0;  ///< An encoder's bound, for errors to tell; 0 if it is not known.

  [[nodiscard]] bool encodes_ids() const { return decoder.encode != nullptr; }
  /// The most tokens of a prompt; 0 for no limit.
  [[nodiscard]] std::int32_t prompt_limit() const {
    return encodes_ids() ? max_source_tokens : decoder.context;
  }
};

class TextPipeline {
 public:
  /// With the tokenizer and the settings of a checkpoint's folder.
  TextPipeline(const TextModel& model, const std::filesystem::path& folder);
  /// Without a tokenizer, it takes and gives only ids.
  TextPipeline(const TextModel& model, std::optional<Tokenizer> tokenizer, GenerationSettings defaults);

  /// The state keeps what a prompt shares with the last one and its answer.
  Answer complete(std::string_view prompt, const Listener& listener = {});
  Answer generate(const Prompt& prompt, const Listener& listener = {});

  /// Answers the prompts that `next` gives, up to `batch` at once, and hands the answers to `done` in order.
  /// A prompt without ids has an empty answer. If one is refused, those before it are finished first.
  void generate_all(const std::function<std::optional<Prompt>()>& next,
                    const std::function<void(Answer)>& done, int batch,
                    const std::function<bool()>& wants_to_stop = {});

  [[nodiscard]] Prompt prompt_of(Ids ids) const;
  /// Throws, with the numbers, unless the prompt fits the model.
  void check(const Prompt& prompt) const;

  /// The tokens that the instance's state holds, to be kept beside a saved state.
  [[nodiscard]] std::span<const std::int32_t> fed() const {
    return {sequence_.tokens, sequence_.tokens + sequence_.fed};
  }
  /// Tells it those of a state that was restored.
  void adopt(std::span<const std::int32_t> tokens) { lane_.adopt(tokens); }

  [[nodiscard]] const TextModel& model() const { return model_; }
  [[nodiscard]] bool has_tokenizer() const { return tokenizer_.has_value(); }
  [[nodiscard]] const Tokenizer& tokenizer() const;

  // Both may change between calls.
  GenerationSettings settings;
  std::optional<TextModel> draft;  ///< A smaller model of the same kind and vocabulary, to guess ahead.

 private:
  class Batch;

  void check_settings() const;
  [[nodiscard]] std::optional<tenon_drafter> drafter(const std::optional<Engine>& draft_engine) const;
  /// Checks the prompt, and encodes it into `instance` if there is an encoder.
  void encode(const tenon_instance& instance, const Prompt& prompt) const;
  Answer search(const tenon_engine& engine, const Listener& listener);

  TextModel model_;
  std::optional<Tokenizer> tokenizer_;
  tenon_sequence sequence_{};
  Lane lane_{sequence_, tokenizer_};
};

}  // namespace tenon::host
