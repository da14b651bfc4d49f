#include "cli/arguments.h"

#include <bit>
#include <span>

namespace tenon::cli {

void Arguments::add_input(int port, const codegen::Arrays& inputs, std::int64_t first, std::int64_t rows) {
  const codegen::Node& node = graph_[port];
  Input& input = inputs_.emplace_back(Input{{}, node.shape.width()});
  for (const double value :
       std::span(inputs.at(node.label).values).subspan(first * input.width, rows * input.width)) {
    input.words.push_back(node.op == codegen::Op::kTokens
                              ? static_cast<std::uint32_t>(value)
                              : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  }
  in.push_back(input.words.data());
}

void Arguments::add_output(int port, std::int64_t rows) {
  results_[port].resize(rows * graph_[port].shape.width());
  out.push_back(results_[port].data());
}

void Arguments::seek(std::int64_t row) {
  for (std::size_t place = 0; place < in.size(); ++place)
    in[place] = &inputs_[place].words[row * inputs_[place].width];
}

void Arguments::append_outputs(codegen::Arrays& outputs) const {
  for (const auto& [port, values] : results_) {
    codegen::Array& output = outputs[graph_[port].label];
    output.values.append_range(values);
    output.rows = std::ssize(output.values) / graph_[port].shape.width();
  }
}

}  // namespace tenon::cli
