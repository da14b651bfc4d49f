// What a plan does for given lengths, as plain data that the text, JSON and HTML views share.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "codegen/plan.h"

namespace tenon::codegen {

/// The sizes of one call.
struct Scenario {
  std::vector<std::int64_t> lengths;  ///< Of each token axis; for the streamed one, the tokens of this step.
  std::int64_t history = 0;           ///< Tokens that earlier steps fed.
};

struct ValueReport {
  std::string name;
  std::string shape;  ///< "3 x 512"
  std::string axes;   ///< "[src, model<512>]"
  std::string home;   ///< "weights", "state", "scratch", ...
  Place place;
  std::vector<std::string> fused;  ///< The operations that are computed along with it.
  std::vector<std::string> views;  ///< The rearrangements that it reads through, at no cost.
};

struct StepReport {
  std::string stage;  ///< "encode" or "step".
  std::string kind;
  int loop = kNone;
  int passes = 1;
  std::vector<ValueReport> values;
  std::vector<ValueReport> weights;
  std::vector<std::string> notes;
  std::vector<int> reads;       ///< The steps whose values it reads.
  std::int64_t operations = 0;  ///< Multiplications and additions in products and attention, in one pass.
  std::int64_t bytes = 0;       ///< Of weights and cache that it reads, in one pass.
};

struct RingReport {
  std::string name;
  int slots = 0;
  int window = 0;  ///< 0 for none.
  int passes = 1;
};

struct Report {
  std::string name;
  std::string summary;
  tenon_needs needs{};
  std::int64_t history = 0;
  std::int64_t tokens = 0;  ///< Of the step, or of an encoder's first token axis.
  std::vector<StepReport> steps;
  std::vector<RingReport> rings;
  std::int64_t operations_per_token = 0;
  std::int64_t bytes_per_token = 0;
};

Report explain(const Plan& plan, const std::string& name, const Scenario& scenario);

std::string to_text(const Report& report);
std::string to_json(const Report& report);

/// "1.5 MiB".
std::string in_units(std::size_t bytes);

}  // namespace tenon::codegen
