// A model's inputs, from a safetensors file or made up, and whether they fit it.
#pragma once

#include <cstdint>
#include <map>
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

/// A safetensors file that the user named.
struct TensorFile {
  explicit TensorFile(const fs::path& file) : name(file.string()), tensors(codegen::open_safetensors(file)) {}

  std::string name;
  std::map<std::string, codegen::StoredTensor> tensors;
};

/// All of a tensor. `name` is for errors.
std::vector<double> values_of(const codegen::StoredTensor& tensor, const std::string& name);

/// A file may hold inputs, outputs, and the taps that were `declared`. Anything else might be meant to change
/// the result, or to be compared.
void refuse_unknown_tensors(const codegen::Graph& graph, const codegen::Graph& declared,
                            const TensorFile& file);

/// Reads the tensors that bear the names of the model's inputs, each with or without a batch axis first.
Batch read_inputs(const codegen::Graph& graph, const codegen::Graph& declared, const TensorFile& file);

/// Seeded inputs of `length` tokens, or as near to that as their axes allow.
codegen::Arrays sample_inputs(const codegen::Plan& plan, std::int64_t length);

std::int64_t longest_of(const codegen::Arrays& inputs);

/// Throws, with the numbers, unless the inputs fit the model. Returns the length of each token axis.
/// Inputs that are not there are not checked.
std::vector<std::int64_t> check_inputs(const codegen::Plan& plan, const codegen::Arrays& inputs);

}  // namespace tenon::cli
