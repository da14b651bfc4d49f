#include "cli/inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <set>

#include "cli/ids.h"
#include "codegen/verification.h"
#include "codegen/weights/safetensors.h"

namespace tenon::cli {
namespace {

using codegen::Op;

/// Files hold a spectrogram as transformers does, with its frames last.
bool has_tokens_last(const codegen::Node& port) {
  return port.label == "input_features" && port.shape.has_tokens() && port.shape.rank == 1 &&
         port.shape.features[0].name == "mel_bins";
}

std::vector<double> transposed(const std::vector<double>& values, std::size_t rows) {
  const std::size_t columns = values.size() / rows;
  std::vector<double> result(values.size());
  for (std::size_t place = 0; place < values.size(); ++place) {
    result[((place % columns) * rows) + (place / columns)] = values[place];
  }
  return result;
}

/// A tensor that the model does not take, but that changes nothing while all of it has one value.
struct Neutral {
  std::string_view ending;
  double value;
  std::string_view otherwise;
};

constexpr Neutral kNeutrals[] = {
    {"attention_mask", 1,
     "marks padding, which Tenon does not support\n"
     "  evaluate sequences of different lengths from separate files"},
    {"token_type_ids", 0,
     "holds other types than 0, which this model does not take\n"
     "  for pairs of sentences, copy its declaration and add that input"},
};

/// Splits one input among the sequences of `batch`. The first input decides whether there is a batch axis.
void add_input(Batch& batch, const codegen::Node& port, const codegen::StoredTensor& tensor) {
  const std::string file = tensor.file->path().string();
  std::vector<std::int64_t> extents = tensor.shape;
  const bool tokens_last = has_tokens_last(port);
  if (tokens_last && extents.size() >= 2) std::swap(extents.back(), extents[extents.size() - 2]);
  const std::size_t rank = port.shape.rank + (port.shape.has_tokens() ? 1 : 0);
  const bool batched = extents.size() == rank + 1;
  const std::int64_t sequences = batched ? extents[0] : 1;
  const auto features = std::span(port.shape.features).first(port.shape.rank);
  if ((extents.size() != rank && !batched) || !std::ranges::equal(std::span(extents).last(features.size()),
                                                                  features, {}, {}, &codegen::Axis::extent)) {
    throw Error("{}: {} has the shape {}, but the model takes {}, with or without a batch axis first", file,
                port.label, tensor.shape,
                tokens_last ? fmt::format("[mel_bins<{}>, frames]", port.shape.width())
                            : codegen::to_string(port.shape));
  }
  if (tensor.elements() == 0) throw Error("{}: {} is empty", file, port.label);
  if (batch.sequences.empty()) batch = {std::vector<codegen::Arrays>(sequences), batched};
  if (batch.has_batch_axis != batched || std::ssize(batch.sequences) != sequences) {
    throw Error("{}: {} has another batch size than the other inputs", file, port.label);
  }

  const std::vector<double> values = values_of(tensor, port.label);
  const std::int64_t each = tensor.elements() / sequences;
  for (std::int64_t sequence = 0; sequence < sequences; ++sequence) {
    codegen::Array& input = batch.sequences[sequence][port.label];
    input = {each / port.shape.width(),
             {values.begin() + (sequence * each), values.begin() + ((sequence + 1) * each)}};
    if (tokens_last) input.values = transposed(input.values, port.shape.width());
  }
}

std::set<std::string> labels_of(const codegen::Graph& graph, std::initializer_list<Op> ops) {
  std::set<std::string> labels;
  for (const int id : graph.ports(ops)) labels.insert(graph[id].label);
  return labels;
}

}  // namespace

std::vector<double> values_of(const codegen::StoredTensor& tensor, const std::string& name) {
  if (tensor.dtype == codegen::Dtype::kOther) {
    throw Error("{}: {} has the dtype {}\n  save ids as I64 or I32, and other inputs as floats",
                tensor.file->path().string(), name, tensor.dtype_name);
  }
  std::vector<double> values(tensor.elements());
  tensor.read(0, values);
  return values;
}

void refuse_unknown_tensors(const codegen::Graph& graph, const codegen::Graph& declared,
                            const TensorFile& file) {
  const std::set<std::string> inputs = labels_of(graph, {Op::kTokens, Op::kInput});
  const std::set<std::string> results = labels_of(declared, {Op::kOutput, Op::kTap});
  const std::set<std::string> taps = labels_of(declared, {Op::kTap});
  for (const auto& [name, tensor] : file.tensors) {
    if (inputs.contains(name)) continue;
    bool is_allowed = results.contains(name) || taps.contains(codegen::tap_label(name));
    for (const Neutral& neutral : kNeutrals) {
      if (!name.ends_with(neutral.ending)) continue;
      if (std::ranges::count(values_of(tensor, name), neutral.value) != tensor.elements()) {
        throw Error("{}: {} {}", file.name, codegen::printable(name), neutral.otherwise);
      }
      is_allowed = true;
    }
    if (!is_allowed) {
      throw Error(
          "{} holds the tensor {}, which the model does not know\n"
          "  remove or rename it: the inputs are {}, and the results {}",
          file.name, codegen::printable(name), fmt::join(inputs, ", "), fmt::join(results, ", "));
    }
  }
}

Batch read_inputs(const codegen::Graph& graph, const codegen::Graph& declared, const TensorFile& file) {
  Batch batch;
  for (const int port : graph.ports({Op::kTokens, Op::kInput})) {
    if (!file.tensors.contains(graph[port].label)) {
      throw Error("{} lacks the tensor {}, an input of shape {}", file.name, graph[port].label,
                  codegen::to_string(graph[port].shape));
    }
    add_input(batch, graph[port], file.tensors.at(graph[port].label));
  }
  refuse_unknown_tensors(graph, declared, file);
  return batch;
}

codegen::Arrays sample_inputs(const codegen::Plan& plan, std::int64_t length) {
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): results must repeat.
  codegen::Arrays inputs;
  for (const int port : plan.graph.ports({Op::kTokens, Op::kInput})) {
    const codegen::Node& node = plan.graph[port];
    const int bound = node.shape.tokens == plan.graph.streamed && plan.graph.streams()
                          ? plan.context
                          : std::max(node.shape.tokens.extent, 1);
    codegen::Array& input = inputs[node.label];
    input.rows = bound == 0 ? length : std::min<std::int64_t>(length, bound);
    if (node.shape.has_tokens())
      input.rows = std::max<std::int64_t>(input.rows, plan.axes.shortest(node.shape.tokens));
    input.values.resize(input.rows * node.shape.width());
    const unsigned vocabulary = codegen::vocabulary_of(plan.graph, port);
    for (double& value : input.values) {
      value = node.op == Op::kTokens ? static_cast<double>(random() % vocabulary)
                                     : (static_cast<double>(random() % 4096) / 2048) - 1;
    }
  }
  return inputs;
}

std::int64_t longest_of(const codegen::Arrays& inputs) {
  std::int64_t longest = 0;
  for (const auto& [name, input] : inputs) longest = std::max(longest, input.rows);
  return longest;
}

std::vector<std::int64_t> check_inputs(const codegen::Plan& plan, const codegen::Arrays& inputs) {
  const codegen::Graph& graph = plan.graph;
  std::vector<std::int64_t> lengths(plan.axes.all.size());
  for (const int port : graph.ports({Op::kTokens, Op::kInput})) {
    const codegen::Node& node = graph[port];
    if (!inputs.contains(node.label) || !node.shape.has_tokens()) continue;
    const std::int64_t rows = inputs.at(node.label).rows;
    const bool streamed = node.shape.tokens == graph.streamed;
    const int limit = streamed ? plan.context : node.shape.tokens.extent;
    std::int64_t& length = lengths[plan.axes.place_of(node.shape.tokens)];
    if (rows == 0) throw Error("{} is empty", node.label);
    if (const int least = plan.axes.shortest(node.shape.tokens); rows < least) {
      throw Error("{} is too short: it has {} tokens, and the model's windows need {}", node.label, rows,
                  least);
    }
    if (limit != 0 && rows > limit) {
      throw Error("{} is too long: it has {} tokens, and the model's {} is {}\n  shorten it{}", node.label,
                  rows, streamed ? "context" : "bound", limit,
                  streamed || node.op == Op::kTokens ? ", or raise --context if the model allows it" : "");
    }
    if (length != 0 && length != rows) {
      throw Error("{} has {} tokens, but another input on its axis has {}", node.label, rows, length);
    }
    if (node.op == Op::kTokens) check_ids(inputs.at(node.label), vocabulary_of(graph, port), node.label);
    length = rows;
  }
  plan.axes.derive(lengths);
  return lengths;
}

}  // namespace tenon::cli
