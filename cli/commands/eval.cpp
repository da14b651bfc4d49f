#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/room.h"
#include "cli/session.h"
#include "codegen/weights/safetensors.h"

namespace tenon::cli {
namespace {

/// Checks every sequence before the first one runs. Returns the elements of all their outputs.
double check_batch(const codegen::Plan& plan, const Batch& batch, const fs::path& file) try {
  double elements = 0;
  for (const codegen::Arrays& inputs : batch.sequences) {
    const std::vector<std::int64_t> lengths = check_inputs(plan, inputs);
    for (const int port : plan.graph.ports({codegen::Op::kOutput})) {
      const codegen::Shape& shape = plan.graph[port].shape;
      elements += static_cast<double>(shape.width() *
                                      (shape.has_tokens() ? lengths[plan.axes.place_of(shape.tokens)] : 1));
    }
  }
  return elements;
} catch (const Error& error) {
  throw Error("{}: {}", file.string(), error.what());
}

}  // namespace

void eval(const ModelFlags& flags, const EvalFlags& own) {
  const Model model = load_model(flags);
  model.require_not_read(own.outputs, own.inputs);
  // Steps of any length run on the same code, but an encoder has no steps.
  Session session(model, flags.generating_for(model.graph.streams() ? 0 : own.chunk));
  const codegen::Graph& graph = session.plan().graph;
  const std::vector<int> ports = graph.ports({codegen::Op::kOutput});
  const Batch batch = read_inputs(graph, model.graph, TensorFile(own.inputs));
  require_room_for_outputs(check_batch(session.plan(), batch, own.inputs), batch.sequences.size(),
                           own.inputs);
  require_room({room_in_memory()}, session.plan(), model, flags.feeding({longest_of(batch.sequences[0])}));

  std::map<std::string, codegen::FloatTensor> tensors;
  for (const codegen::Arrays& inputs : batch.sequences) {
    const codegen::Arrays outputs = session.evaluate(inputs, own.chunk);
    for (const int port : ports) {
      const codegen::Node& node = graph[port];
      const codegen::Array& output = outputs.at(node.label);
      if (!std::ranges::all_of(output.values, [](double value) { return std::isfinite(value); })) {
        throw Error(
            "the output {} is not finite\n"
            "  check the inputs; `tenon verify` names the first tap that goes wrong",
            node.label);
      }
      codegen::FloatTensor& tensor = tensors[node.label];
      tensor.values.append_range(output.values);
      tensor.shape.clear();
      if (batch.has_batch_axis) tensor.shape.push_back(std::ssize(batch.sequences));
      if (node.shape.has_tokens()) tensor.shape.push_back(output.rows);
      for (int axis = 0; axis < node.shape.rank; ++axis) {
        tensor.shape.push_back(node.shape.features[axis].extent);
      }
    }
  }
  codegen::write_safetensors(own.outputs, tensors);

  nlohmann::json shapes;
  for (const auto& [name, tensor] : tensors) {
    shapes[name] = tensor.shape;
    if (!flags.json) fmt::print("{} {}\n", name, tensor.shape);
  }
  if (flags.json) print_json({{"outputs", shapes}, {"random_weights", model.random_weights}});
}

}  // namespace tenon::cli
