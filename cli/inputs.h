// A model's inputs, from a safetensors file or made up.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "codegen/interpreter.h"
#include "codegen/plan.h"
#include "codegen/weights/safetensors.h"

namespace tenon::cli {

struct Batch {
  std::vector<codegen::Arrays> sequences;
  bool has_batch_axis = false;
};

/// All of a tensor. `name` is for errors.
std::vector<double> values_of(const codegen::StoredTensor& tensor, const std::string& name);

std::set<std::string> labels_of(const codegen::Graph& graph, std::initializer_list<codegen::Op> ops);

/// Reads the tensors that bear the names of the model's inputs, each with or without a batch axis first.
/// Others are refused unless they are in `also_allowed`, since they might be meant to change the result.
Batch read_inputs(const codegen::Graph& graph, const fs::path& file,
                  const std::set<std::string>& also_allowed);

/// Seeded inputs of `length` tokens, or as many as their axes allow.
codegen::Arrays sample_inputs(const codegen::Plan& plan, std::int64_t length);

/// "0, 1, 2" as one input. `where` is its flag or file, for errors.
codegen::Array parse_ids(std::string text, std::string_view where);

}  // namespace tenon::cli
