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

struct RunFlags {
  std::string ids;
  int max_tokens = 128;
  std::optional<double> temperature;
};
void run(const ModelFlags& flags, const RunFlags& own);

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
  fs::path ids_file;
  std::optional<int> window;
  int skip = 0;
};
void score(const ModelFlags& flags, const ScoreFlags& own);

struct BenchFlags {
  int prefill = 512;
  int decode = 128;
  int depth = 0;
  int repeats = 3;
  bool sizes_given = false;
};
void bench(const ModelFlags& flags, const BenchFlags& own);

}  // namespace tenon::cli
