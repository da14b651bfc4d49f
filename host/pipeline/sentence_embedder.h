// Sentence embeddings, as sentence-transformers computes them. Faults throw tenon::host::Error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "host/text/tokenizer.h"
#include "runtime/tenon.h"

namespace tenon::host {

/// A generated encoder from ids to a row for each.
struct TextEncoder {
  tenon_status (*run)(const tenon_instance*, const std::int32_t* ids, std::int32_t count, float* rows);
  int width;
  int max_tokens;
};

struct SentenceEmbedding {
  std::vector<float> values;
  bool cut = false;  ///< Whether the text's end lay beyond the length limit.
};

class SentenceEmbedder {
 public:
  /// `folder` has the tokenizer, and may have a modules.json. Without one, an embedding is the rows' mean.
  SentenceEmbedder(const TextEncoder& encoder, const std::filesystem::path& folder);

  /// Threads may call it at once, each with an instance of its own.
  [[nodiscard]] SentenceEmbedding embed(const tenon_instance& instance, std::string_view sentence) const;

  [[nodiscard]] std::size_t max_tokens() const { return max_tokens_; }

  enum class Pooling : std::uint8_t { first, max, mean, sum_over_root, mean_by_position, last };

 private:
  void read_modules(const std::filesystem::path& folder);
  [[nodiscard]] std::string prepare(std::string_view sentence) const;

  TextEncoder encoder_;
  Tokenizer tokenizer_;
  std::size_t max_tokens_;
  std::string prefix_;
  bool lowers_case_ = false;
  std::vector<Pooling> poolings_{Pooling::mean};  // Their results lie side by side.
  bool normalises_ = false;
};

}  // namespace tenon::host
