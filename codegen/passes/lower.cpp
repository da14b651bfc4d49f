#include "codegen/passes/lower.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "codegen/passes/rates.h"

namespace tenon::codegen {
namespace {

using layout::Format;

bool rearranges(const Node& node) {
  return node.op == Op::kSlice || node.op == Op::kTranspose || node.op == Op::kReshape;
}

/// The parameter that a matrix is a view of, or null if it is computed.
const Node* parameter_behind(const Graph& graph, int id) {
  while (rearranges(graph[id])) id = graph[id].inputs[0];
  return graph[id].op == Op::kParameter ? &graph[id] : nullptr;
}

Format format_as_stored(const Graph& graph, const Node* parameter, const WeightSource& weights) {
  if (parameter == nullptr) return Format::kF32;
  const Dtype first = weights.dtype(parameter->name.at(0));
  for (int pass = 1; pass < graph.passes_of(parameter->name.loop); ++pass) {
    if (weights.dtype(parameter->name.at(pass)) != first) return Format::kF32;
  }
  return first == Dtype::kBf16 ? Format::kWideBf16 : first == Dtype::kF16 ? Format::kWideF16 : Format::kF32;
}

/// The matrices that four bits do not serve: those whose errors reach an output undiluted, and tables of
/// positions, whose neighbouring rows differ little.
std::vector<bool> find_sensitive(const Graph& graph) {
  std::vector<bool> shows(graph.size());
  std::vector<bool> is_sensitive(graph.size());
  for (int id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const bool passes_on = node.op == Op::kMap || node.op == Op::kGather || rearranges(node);
    if (node.op == Op::kOutput || (shows[id] && passes_on)) {
      for (const int input : node.inputs) shows[input] = true;
    }
    if (shows[id] && node.op == Op::kContract) is_sensitive[node.inputs[1]] = true;
    if (node.op == Op::kGather && graph[node.inputs[1]].op == Op::kPosition) {
      is_sensitive[node.inputs[0]] = true;
    }
  }
  return is_sensitive;
}

}  // namespace

Graph introduce_state(const Graph& graph, int chunk) {
  return rewrite(graph, [&](Graph& out, Node node, int) {
    const bool streamed = graph.streams() && node.shape.tokens == graph.streamed;
    if (node.op == Op::kAttention) {
      // The mask decides the size of the ring, so only attentions with the same mask share one.
      const int cache =
          out.add({.op = Op::kCache,
                   .shape = out[node.inputs[1]].shape,
                   .inputs = {node.inputs[1], node.inputs[2]},
                   .attributes = {.window = node.attributes.window, .count = node.attributes.count}});
      node.inputs[1] = cache;
      node.inputs.erase(node.inputs.begin() + 2);
    } else if (node.op == Op::kUnfold && streamed) {
      Shape ring = node.shape;
      ring.tokens = {};
      const int window = node.attributes.before + 1;
      ring.features[0] = {"slot", window + chunk - 1};
      node.inputs[0] = out.add(
          {.op = Op::kHistory, .shape = ring, .inputs = node.inputs, .attributes = {.window = window}});
    } else if (node.op == Op::kInput && graph.streams()) {
      // Steps outlive an encoded input, and take their own rows in another order than the caller's.
      const Shape shape = node.shape;
      return out.add({.op = Op::kMap, .shape = shape, .inputs = {out.add(std::move(node))}});
    }
    return out.add(std::move(node));
  });
}

std::vector<Format> choose_formats(const Graph& graph, Precision precision, const WeightSource& weights) {
  const std::vector<bool> is_sensitive = find_sensitive(graph);
  std::vector<Format> formats;
  for (int id = 0; id < graph.size(); ++id) {
    const Node* parameter = parameter_behind(graph, id);
    const bool overridden = parameter != nullptr && parameter->attributes.overrides_precision;
    switch (overridden ? parameter->attributes.precision : precision) {
      case Precision::exact: formats.push_back(format_as_stored(graph, parameter, weights)); break;
      case Precision::bf16: formats.push_back(Format::kBf16); break;
      case Precision::int8: formats.push_back(Format::kInt8); break;
      case Precision::int4:
        formats.push_back(is_sensitive[id] && !overridden ? Format::kInt8 : Format::kInt4);
        break;
    }
  }
  return formats;
}

Graph merge_projections(const Graph& graph, const std::vector<Format>& formats) {
  const Rates rates = find_rates(graph);
  std::vector<bool> embedded(graph.size());
  const auto embeds = [&](const Node& node) {
    if (node.op != Op::kGather || node.shape.rank != 1 || !rates.is_constant(node.inputs[0])) return false;
    const Node& index = graph[node.inputs[1]];
    const bool stays_inside = gathers_by_position(graph, node) &&
                              index.shape.tokens.extent <= graph[node.inputs[0]].shape.features[0].extent;
    return index.op == Op::kTokens || stays_inside;
  };
  for (const Node& node : graph.nodes) {
    if (embeds(node)) embedded[node.inputs[0]] = true;
  }

  std::map<std::tuple<int, Format, int, int>, int> packs;
  return rewrite(graph, [&](Graph& out, Node node, int id) {
    if (embeds(graph[id])) {
      node.op = Op::kEmbed;
      node.format = formats[graph[id].inputs[0]];
    } else if (node.op == Op::kContract && !rates.is_constant(id)) {
      // A tied head stays by itself, or its table would be stored twice.
      const int matrix = graph[id].inputs[1];
      const int loop = rates.varies_in[matrix];
      const std::tuple key{node.inputs[0], formats[matrix], loop, embedded[matrix] ? matrix : kNone};
      const auto [pack, is_new] = packs.try_emplace(key, out.size());
      if (is_new) {
        out.add({.op = Op::kPack,
                 .shape = out[node.inputs[0]].shape,
                 .inputs = node.inputs,
                 .format = formats[matrix]});
      }
      node.op = Op::kProject;
      node.inputs[0] = pack->second;
    }
    return out.add(std::move(node));
  });
}

}  // namespace tenon::codegen
