// A loop traces its layer once, which is right only if every call would build the same nodes.
#pragma once

#include "dsl/tensor.h"

namespace tenon::detail {

/// Enough for the patterns in which real models alternate their layers, at a bounded cost in compile time.
inline constexpr int kComparedPasses = 8;

/// How far a builder has come.
struct Mark {
  int nodes;
  int paths;
  int numbers;

  constexpr explicit Mark(const Builder& builder)
      : nodes(static_cast<int>(builder.nodes.size())),
        paths(static_cast<int>(builder.paths.size())),
        numbers(static_cast<int>(builder.numbers.size())) {}
};

/// What one call of a layer added to a builder.
struct TracedPass {
  Mark begin;
  int result;
  Mark end;

  /// Whether `trace` builds the same for the next few of `passes`. What it builds is dropped.
  constexpr bool recurs(Builder& builder, auto trace, int passes) const {
    for (int pass = 1; pass < passes && pass < kComparedPasses; ++pass) {
      if (!recurs_once(builder, trace)) return false;
    }
    return true;
  }

 private:
  constexpr bool recurs_once(Builder& builder, auto trace) const {
    bool same = trace().id == moved(result) && Mark(builder).nodes == moved(end.nodes) &&
                Mark(builder).numbers - end.numbers == end.numbers - begin.numbers;
    for (int id = begin.nodes; same && id < end.nodes; ++id) {
      same = is_copy(builder, builder.nodes[id], builder.nodes[moved(id)]);
    }
    for (int place = begin.numbers; same && place < end.numbers; ++place) {
      same = builder.numbers[place] == builder.numbers[place + end.numbers - begin.numbers];
    }
    builder.nodes.shrink(end.nodes);
    builder.paths.shrink(end.paths);
    builder.numbers.shrink(end.numbers);
    return same;
  }

  /// Where the second call puts a node. Those from outside the layer stay.
  [[nodiscard]] constexpr int moved(int id) const {
    return id < begin.nodes ? id : id + end.nodes - begin.nodes;
  }

  [[nodiscard]] constexpr bool is_copy(const Builder& builder, const ir::Node& first,
                                       const ir::Node& second) const {
    const auto name = [&](int path) { return path == ir::kNone ? 0 : builder.paths[path].hash; };
    for (std::size_t place = 0; place < first.inputs.size(); ++place) {
      if (moved(first.inputs[place]) != second.inputs[place]) return false;
    }
    return first.op == second.op && name(first.path) == name(second.path) &&
           (first.op == ir::Op::kConstant || first.attributes == second.attributes);
  }
};

}  // namespace tenon::detail
