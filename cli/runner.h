#pragma once

#include <cstdint>
#include <future>
#include <optional>

#include "cli/commands/commands.h"
#include "cli/session.h"
#include "host/pipeline/conversation.h"

namespace tenon::cli {

/// What a command will give the model. Only text cannot do without a tokenizer.
enum class Input : std::uint8_t { text, ids, speech };

/// A model with its text pipeline, set up as the checkpoint and the flags say, and with --state restored.
class Runner {
 public:
  /// `batch` prompts may be at work at once.
  Runner(const ModelFlags& flags, const ChatFlags& own, Input input, int batch = 1);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] Session& session() { return session_; }
  [[nodiscard]] host::TextPipeline& pipeline() { return pipeline_; }

  /// In the checkpoint's chat template. Its answers may be longer than a plain prompt's.
  host::Conversation start_conversation(const ModelFlags& flags, const ChatFlags& own);

  /// Throws unless the prompt fits the model, and with its longest answer fits in memory.
  void require_room_for(const host::Prompt& prompt, const ModelFlags& flags) const;

  /// Does nothing without --state.
  void save_state();

 private:
  Model model_;
  host::GenerationSettings defaults_;
  std::future<std::optional<host::Tokenizer>> tokenizer_;  // Loads while the session does.
  Session session_;
  host::TextPipeline pipeline_;
  std::optional<Session> draft_;
  std::optional<fs::path> state_file_;
};

}  // namespace tenon::cli
