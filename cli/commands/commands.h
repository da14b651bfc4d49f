// Each command takes the model's flags and its own, prints its result to stdout, and throws on bad input.
#pragma once

#include <optional>
#include <string>

#include "cli/flags.h"

namespace tenon::cli {

struct GenFlags {
  fs::path folder;
  std::string name;
  bool no_weights = false;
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

struct BenchFlags {
  int prefill = 512;
  int decode = 128;
  int depth = 0;
  int repeats = 3;
  bool sizes_given = false;
};
void bench(const ModelFlags& flags, const BenchFlags& own);

}  // namespace tenon::cli
