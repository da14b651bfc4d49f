// Each command takes the model's flags and its own, prints its result to stdout, and throws on bad input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace tenon::cli {

struct GenFlags {
  fs::path folder;
  std::string name;
  bool no_weights = false;
  bool link_weights = false;
  bool standalone = false;
  bool no_text = false;
  std::optional<std::uint64_t> ram;
  std::optional<std::uint64_t> flash;
  bool for_build_system = false;
};
void gen(const ModelFlags& flags, const GenFlags& own);

/// --prompt or --prompt-file.
struct TextFlags {
  std::string text;
  std::optional<fs::path> file;
};

/// What is not given follows the checkpoint.
struct DecodingFlags {
  std::optional<int> max_tokens;
  std::optional<int> min_tokens;
  std::optional<float> temperature;
  std::optional<int> top_k;
  std::optional<float> top_p;
  std::optional<float> min_p;
  std::optional<float> repetition_penalty;
  std::optional<int> no_repeat_ngram;
  std::vector<std::string> ban;
  std::string force;
  std::vector<std::string> stop;
  std::optional<std::uint64_t> seed;
  std::optional<int> beams;
  std::optional<float> length_penalty;
  bool logprobs = false;
  bool lookup = false;
  std::optional<std::string> draft;
  std::optional<int> draft_tokens;
};

struct ChatFlags {
  DecodingFlags decoding;
  std::optional<std::string> system;
  std::optional<fs::path> state;
};
void chat(const ModelFlags& flags, const ChatFlags& own);

struct RunFlags : ChatFlags {
  TextFlags prompt;
  std::optional<std::string> ids;
  std::optional<fs::path> audio;
  std::optional<fs::path> batch_file;
  bool chat = false;
  int batch = 8;
  std::optional<std::string> language;
  std::optional<std::string> task;
};
void run(const ModelFlags& flags, const RunFlags& own);

void embed(const ModelFlags& flags, const TextFlags& given);
void tokenize(const ModelFlags& flags, const TextFlags& given);

struct EvalFlags {
  fs::path inputs;
  fs::path outputs;
  int chunk = 0;
};
void eval(const ModelFlags& flags, const EvalFlags& own);

struct ExplainFlags {
  std::optional<int> tokens;
  std::optional<int> source;
  int history = 0;
  std::optional<fs::path> html;
  std::vector<std::string> ids;
  std::optional<fs::path> inputs;
};
void explain(const ModelFlags& flags, const ExplainFlags& own);

struct VerifyFlags {
  std::optional<fs::path> against;
  std::optional<fs::path> inputs;
  int tokens = 24;
  int chunk = 0;
  std::optional<double> tolerance;
};
/// Returns whether all values agree.
bool verify(const ModelFlags& flags, const VerifyFlags& own);

struct ScoreFlags {
  TextFlags prompt;
  std::optional<fs::path> ids_file;
  std::optional<int> window;
  int skip = 0;
};
void score(const ModelFlags& flags, const ScoreFlags& own);

struct BenchFlags {
  std::optional<int> prefill;
  std::optional<int> decode;
  int depth = 0;
  int batch = 1;
  int repeats = 3;
};
void bench(const ModelFlags& flags, const BenchFlags& own);

void list_cache(bool json);
void clear_cache(bool json);

}  // namespace tenon::cli
