#include "codegen/passes/rates.h"

#include <algorithm>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

Rate rate_of(const Graph& graph, const Node& node, const std::vector<Rate>& earlier) {
  if (is_pairwise(node.shape)) return Rate::kPair;
  if (node.shape.has_tokens()) return node.shape.tokens == graph.streamed ? Rate::kToken : Rate::kEncode;
  Rate rate = node.op == Op::kInput || node.op == Op::kCarry || node.op == Op::kOutput || node.op == Op::kTap
                  ? Rate::kEncode
                  : Rate::kConstant;
  for (const int input : node.inputs) rate = std::max(rate, earlier[input]);
  return rate;
}

}  // namespace

Rates find_rates(const Graph& graph) {
  Rates rates;
  for (const Node& node : graph.nodes) {
    int loop = node.op == Op::kRepeat ? node.attributes.loop : node.name.loop;
    bool escapes = false;
    for (const int input : node.inputs) {
      const int theirs = rates.varies_in[input];
      escapes = escapes || (theirs != kNone && loop != kNone && theirs != loop);
      loop = std::max(loop, theirs);
    }
    if (escapes || (loop != kNone && (node.op == Op::kOutput || node.op == Op::kCarry))) {
      throw Error(
          "a value of shape {} from inside a loop of layers is used outside it\n"
          "  write those layers with a plain `for`",
          to_string(node.shape));
    }
    rates.rate.push_back(rate_of(graph, node, rates.rate));
    rates.runs_in.push_back(loop);
    rates.varies_in.push_back(node.op == Op::kCarry    ? node.attributes.loop
                              : node.op == Op::kRepeat ? kNone
                                                       : loop);
  }
  return rates;
}

}  // namespace tenon::codegen
