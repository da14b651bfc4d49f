// The reference: a graph as it was declared, over whole sequences, in double precision with plain loops.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "codegen/graph.h"
#include "codegen/passes/rates.h"
#include "codegen/weights/source.h"

namespace tenon::codegen {

/// Rows of equal width, one after another. Token ids are numbers like any other.
struct Array {
  std::int64_t rows = 1;
  std::vector<double> values;
};

using Arrays = std::map<std::string, Array>;

class Interpreter {
 public:
  /// Hears of each tap, and of each attention's weights [queries, heads, keys], with the pass of its loop.
  using Listener = std::function<void(int node, int pass, const Array&)>;

  /// May change a row of a matrix, a table, keys or values before `reader` reads it.
  using Disturbance = std::function<void(Op reader, std::span<double> row)>;

  Interpreter(const Graph& graph, const WeightSource& weights, Arrays inputs = {}, Listener listener = {});

  /// All outputs, by name.
  Arrays run(Disturbance disturbance = {});

  /// A constant, as it is in the given pass of its loop.
  Array constant(int id, int pass);

 private:
  using Value = std::shared_ptr<const Array>;

  /// A score expression runs for one query at a time, with a row for each key.
  struct Pairing {
    std::int64_t query = 0;
    std::vector<std::int64_t> keys;
    std::vector<std::int64_t> distances;
    Array scores;

    /// Lists the keys that the query sees. Returns how many of the first are sinks.
    std::int64_t list_keys(const ir::Attributes& mask, std::int64_t key_count);
  };

  Value value_of(int id);
  Value operand_of(const Node& node, std::size_t place);
  Array compute(int id);
  Array parameter(const Node& node) const;
  Array repeat(const Node& node);
  Array attend(int id);
  Array positions(const Node& node) const;
  [[nodiscard]] std::int64_t rows_of(const Shape& shape) const;
  void forget(const std::function<bool(int)>& stale);

  const Graph& graph_;
  const WeightSource& weights_;
  Arrays inputs_;
  Listener listener_;
  Disturbance disturbance_;
  Rates rates_;
  std::vector<Value> known_;
  std::vector<std::pair<Axis, std::int64_t>> lengths_;
  int pass_ = 0;
  Pairing pairing_;
};

}  // namespace tenon::codegen
