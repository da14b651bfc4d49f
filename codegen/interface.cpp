#include "codegen/interface.h"

#include <algorithm>

namespace tenon::codegen {

Interface interface_of(const Plan& plan) {
  const Graph& graph = plan.graph;
  Interface interface{.has_step = graph.streams()};
  for (const int id : graph.ports({Op::kTokens, Op::kInput, Op::kOutput})) {
    Entry& entry = plan.rates.rate[id] == Rate::kToken ? interface.step : interface.whole;
    (graph[id].op == Op::kOutput ? entry.outputs : entry.inputs).push_back(id);
    const Axis tokens = graph[id].shape.tokens;
    if (graph[id].op != Op::kOutput && tokens.extent != 0 && !std::ranges::contains(entry.axes, tokens)) {
      entry.axes.push_back(tokens);
    }
  }
  interface.has_whole = !interface.whole.ports().empty();
  interface.prepares = !interface.has_whole && plan.kernels.front().rate == Rate::kEncode;
  const Entry& step = interface.step;
  interface.generates = step.inputs.size() == 1 && step.outputs.size() == 1 &&
                        graph[step.inputs[0]].op == Op::kTokens &&
                        graph[step.outputs[0]].shape.width() == vocabulary_of(graph, step.inputs[0]);
  return interface;
}

}  // namespace tenon::codegen
