#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/ids.h"
#include "cli/inputs.h"
#include "cli/session.h"
#include "codegen/explain/html.h"
#include "codegen/explain/report.h"

namespace tenon::cli {
namespace {

using codegen::Op;

/// Inputs for the heat maps: a file's first sequence, or ids for each input in turn.
codegen::Arrays given_inputs(const codegen::Graph& graph, const Model& model, const ExplainFlags& own) {
  if (own.inputs) return read_inputs(graph, model.graph, TensorFile(*own.inputs)).sequences.at(0);
  codegen::Arrays inputs;
  if (own.ids.empty()) return inputs;
  const std::vector<int> ports = graph.ports({Op::kTokens, Op::kInput});
  if (ports.size() != own.ids.size() || !graph.ports({Op::kInput}).empty()) {
    throw Error(
        "the model has {} inputs\n  give --ids once for each, or use --inputs FILE if some are not ids",
        ports.size());
  }
  for (std::size_t place = 0; place < ports.size(); ++place) {
    inputs[graph[ports[place]].label] = parse_ids(own.ids[place], "--ids");
  }
  return inputs;
}

codegen::Scenario scenario_for(const codegen::Plan& plan, const ExplainFlags& own,
                               const codegen::Arrays& inputs) {
  codegen::Scenario scenario{check_inputs(plan, inputs), own.history};
  for (std::size_t place = 0; place < plan.axes.all.size(); ++place) {
    const codegen::Axis axis = plan.axes.all[place].axis;
    if (plan.axes.all[place].length != codegen::TokenAxis::Length::kGiven) continue;
    const bool streamed = axis == plan.graph.streamed;
    const std::optional<int> wish = streamed || !plan.graph.streams() ? own.tokens : own.source;
    std::int64_t& length = scenario.lengths[place];
    length = wish.value_or(length != 0 ? static_cast<int>(length) : streamed ? 1 : axis.extent);
    const int limit = streamed ? plan.context : axis.extent;
    const std::int64_t total = length + (streamed ? own.history : 0);
    if (limit != 0 && total > limit) {
      throw Error("{} tokens on the axis {} are more than the model's {}", total, axis.name, limit);
    }
  }
  if (own.source && (!plan.graph.streams() || plan.axes.all.size() == 1)) {
    throw Error("--source applies to encoder-decoders\n  use --tokens");
  }
  plan.axes.derive(scenario.lengths);
  return scenario;
}

std::vector<codegen::HeatMaps> heat_maps(const Model& model, const ModelFlags& flags,
                                         const codegen::Arrays& inputs) {
  const codegen::Graph graph = codegen::reference_graph(model.graph, flags.options);
  const std::vector<std::string> words = model.words();
  const auto labels = [&](codegen::Axis tokens, std::int64_t count) {
    const auto ids = std::ranges::find_if(graph.nodes, [&](const codegen::Node& node) {
      return node.op == Op::kTokens && node.shape.tokens == tokens;
    });
    std::vector<std::string> names;
    for (std::int64_t place = 0; place < count; ++place) {
      const auto id =
          ids == graph.nodes.end() ? place : static_cast<std::int64_t>(inputs.at(ids->label).values[place]);
      names.push_back(ids != graph.nodes.end() && id < std::ssize(words) ? words[id] : std::to_string(id));
    }
    return names;
  };
  std::vector<codegen::HeatMaps> maps;
  std::map<std::string, int> seen;
  codegen::Interpreter(graph, *model.weights, inputs, [&](int id, int, const codegen::Array& weights) {
    const codegen::Node& node = graph[id];
    if (node.op != Op::kAttention) return;
    const codegen::Axis keys = graph[node.inputs[1]].shape.tokens;
    const std::int64_t heads = node.shape.features[0].extent;
    const std::string kind = keys == node.shape.tokens
                                 ? fmt::format("self-attention on {}", keys.name)
                                 : fmt::format("{} attending to {}", node.shape.tokens.name, keys.name);
    maps.push_back({fmt::format("{}, layer {}", kind, seen[kind]++), heads, weights,
                    labels(node.shape.tokens, weights.rows),
                    labels(keys, std::ssize(weights.values) / weights.rows / heads)});
  }).run();
  return maps;
}

}  // namespace

void explain(const ModelFlags& flags, const ExplainFlags& own) {
  const Model model = load_model(flags, own.html && (own.inputs || !own.ids.empty()));
  if (own.history > 0) model.require_decoder("--history");
  const codegen::Plan plan = codegen::compile(model.graph, flags.options_for_target(), *model.weights);
  const codegen::Arrays inputs = given_inputs(plan.graph, model, own);
  const codegen::Report report = codegen::explain(plan, model.name, scenario_for(plan, own, inputs));
  if (own.html) {
    model.require_not_read(*own.html, own.inputs);
    codegen::write_file(*own.html,
                        codegen::to_html(report, inputs.empty() ? std::vector<codegen::HeatMaps>{}
                                                                : heat_maps(model, flags, inputs)));
  }
  fmt::print("{}", flags.json ? codegen::to_json(report) : codegen::to_text(report));
}

}  // namespace tenon::cli
