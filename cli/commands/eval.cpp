#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/inputs.h"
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

/// They are held as floats until the end, and those of the running sequence also as floats and doubles.
void require_room_for_outputs(double elements, const Batch& batch, const fs::path& file) {
  const double bytes = elements * (sizeof(float) + (static_cast<double>(sizeof(float) + sizeof(double)) /
                                                    static_cast<double>(batch.sequences.size())));
  const auto room = static_cast<double>(room_in_memory().bytes);
  if (bytes <= room) return;
  throw Error("the outputs for {} need {:.0f} MB of memory, and there are {:.0f} MB\n  evaluate it in parts",
              file.string(), bytes / 1e6, room / 1e6);
}

}  // namespace

void eval(const ModelFlags& flags, const EvalFlags& own) {
  const Model model = load_model(flags);
  model.require_not_read(own.outputs, own.inputs);
  Session session(model, flags);
  const codegen::Graph& graph = session.plan().graph;
  const std::vector<int> ports = graph.ports({codegen::Op::kOutput});
  const Batch batch = read_inputs(graph, own.inputs, labels_of(graph, {codegen::Op::kOutput}));
  require_room_for_outputs(check_batch(session.plan(), batch, own.inputs), batch, own.inputs);
  std::int64_t longest = 0;
  for (const auto& [name, input] : batch.sequences[0]) longest = std::max(longest, input.rows);
  require_room({room_in_memory()}, session.plan(), model, flags.feeding({longest}));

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
      tensor.values.insert(tensor.values.end(), output.values.begin(), output.values.end());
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
  if (flags.json) {
    fmt::print("{}\n", nlohmann::json{{"outputs", shapes}, {"random_weights", model.random_weights}}.dump());
  }
}

}  // namespace tenon::cli
