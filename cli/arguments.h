#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "codegen/graph.h"
#include "codegen/interpreter.h"

namespace tenon::cli {

/// Arrays in the types and the order that a generated function takes.
class Arguments {
 public:
  explicit Arguments(const codegen::Graph& graph) : graph_(graph) {}

  void add_input(int port, const codegen::Arrays& inputs, std::int64_t first, std::int64_t rows);
  void add_output(int port, std::int64_t rows);
  /// Points each input at one of the rows that it was given.
  void seek(std::int64_t row);
  void append_outputs(codegen::Arrays& outputs) const;

  std::vector<const void*> in;
  std::vector<float*> out;

 private:
  /// Ids or floats, as their bits.
  struct Input {
    std::vector<std::uint32_t> words;
    std::int64_t width;
  };

  const codegen::Graph& graph_;
  std::vector<Input> inputs_;
  std::map<int, std::vector<float>> results_;
};

}  // namespace tenon::cli
