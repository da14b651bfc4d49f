#include "cli/inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <random>
#include <sstream>

#include "codegen/weights/safetensors.h"

namespace tenon::cli {
namespace {

using codegen::Op;

/// Splits one input among the sequences of `batch`. The first input decides whether there is a batch axis.
void add_input(Batch& batch, const codegen::Node& port, const codegen::StoredTensor& tensor) {
  const std::string file = tensor.file->path().string();
  std::span<const std::int64_t> extents = tensor.shape;
  const std::size_t rank = port.shape.rank + (port.shape.has_tokens() ? 1 : 0);
  const bool batched = extents.size() == rank + 1;
  const std::int64_t sequences = batched ? extents[0] : 1;
  const auto features = std::span(port.shape.features).first(port.shape.rank);
  if ((extents.size() != rank && !batched) ||
      !std::ranges::equal(extents.last(features.size()), features, {}, {}, &codegen::Axis::extent)) {
    throw Error("{}: {} has the shape {}, but the model takes {}, with or without a batch axis first", file,
                port.label, tensor.shape, codegen::to_string(port.shape));
  }
  if (tensor.elements() == 0) throw Error("{}: {} is empty", file, port.label);
  if (batch.sequences.empty()) batch = {std::vector<codegen::Arrays>(sequences), batched};
  if (batch.has_batch_axis != batched || std::ssize(batch.sequences) != sequences) {
    throw Error("{}: {} has another batch size than the other inputs", file, port.label);
  }

  const std::vector<double> values = values_of(tensor, port.label);
  const std::int64_t each = tensor.elements() / sequences;
  for (std::int64_t sequence = 0; sequence < sequences; ++sequence) {
    batch.sequences[sequence][port.label] = {
        each / port.shape.width(),
        {values.begin() + (sequence * each), values.begin() + ((sequence + 1) * each)}};
  }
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

std::set<std::string> labels_of(const codegen::Graph& graph, std::initializer_list<Op> ops) {
  std::set<std::string> labels;
  for (const int id : graph.ports(ops)) labels.insert(graph[id].label);
  return labels;
}

Batch read_inputs(const codegen::Graph& graph, const fs::path& file,
                  const std::set<std::string>& also_allowed) {
  std::map<std::string, codegen::StoredTensor> tensors = codegen::open_safetensors(file);
  Batch batch;
  for (const int port : graph.ports({Op::kTokens, Op::kInput})) {
    const auto entry = tensors.extract(graph[port].label);
    if (entry.empty()) {
      throw Error("{} lacks the tensor {}, an input of shape {}", file.string(), graph[port].label,
                  codegen::to_string(graph[port].shape));
    }
    add_input(batch, graph[port], entry.mapped());
  }
  for (const auto& [name, tensor] : tensors) {
    if (name.ends_with("attention_mask")) {
      if (std::ranges::all_of(values_of(tensor, name), [](double value) { return value == 1; })) continue;
      throw Error(
          "{}: {} marks padding, which Tenon does not support\n  evaluate sequences of different lengths "
          "from separate files",
          file.string(), codegen::printable(name));
    }
    if (!also_allowed.contains(name)) {
      throw Error("{} holds the tensor {}, which the model does not take", file.string(),
                  codegen::printable(name));
    }
  }
  return batch;
}

codegen::Arrays sample_inputs(const codegen::Plan& plan, std::int64_t length) {
  std::mt19937 random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): results must repeat.
  codegen::Arrays inputs;
  for (const int port : plan.graph.ports({Op::kTokens, Op::kInput})) {
    const codegen::Node& node = plan.graph[port];
    const int bound = node.shape.tokens == plan.graph.streamed && plan.graph.streams()
                          ? plan.context
                          : std::max(node.shape.tokens.extent, 1);
    codegen::Array& input = inputs[node.label];
    input.rows = bound == 0 ? length : std::min<std::int64_t>(length, bound);
    input.values.resize(input.rows * node.shape.width());
    const unsigned vocabulary = codegen::vocabulary_of(plan.graph, port);
    for (double& value : input.values) {
      value = node.op == Op::kTokens ? static_cast<double>(random() % vocabulary)
                                     : (static_cast<double>(random() % 4096) / 2048) - 1;
    }
  }
  return inputs;
}

codegen::Array parse_ids(const std::string& text) {
  codegen::Array ids;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string spaced = text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  for (std::string word; words >> word;) {
    std::int64_t id = 0;
    const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), id);
    if (failure != std::errc{} || end != word.data() + word.size()) {
      throw Error("{:?} is not a token id\n  give whole numbers, such as 0,1,2", word.substr(0, 40));
    }
    ids.values.push_back(static_cast<double>(id));
  }
  ids.rows = std::ssize(ids.values);
  return ids;
}

}  // namespace tenon::cli
