#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <tuple>

#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/session.h"
#include "codegen/rounding.h"
#include "codegen/weights/safetensors.h"

namespace tenon::cli {
namespace {

using codegen::Arrays;
using codegen::Op;

constexpr double kExactTolerance = 1e-4;

/// The largest error that the model's lowest precision usually has, as a share of the largest value.
double usual_tolerance(const codegen::Plan& plan) {
  constexpr double kTolerances[] = {kExactTolerance, 0.03, 0.1, 0.6};
  const Precision cache = plan.int8_cache ? Precision::int8 : Precision::exact;
  return kTolerances[static_cast<int>(std::max(lowest_precision(plan), cache))];
}

std::string tap_name(std::string_view name, int index) { return fmt::format("{}.{}", name, index); }

/// The names of all taps in the order that the model computes them, then those of the outputs.
std::vector<std::string> in_order(const codegen::Graph& graph) {
  const codegen::Rates rates = codegen::find_rates(graph);
  std::vector<std::tuple<int, int, int, std::string>> taps;
  for (const int id : graph.ports({Op::kTap})) {
    const codegen::Node& tap = graph[id];
    const int loop = rates.varies_in[id];
    const auto repeat = std::ranges::find_if(graph.nodes, [&](const codegen::Node& node) {
      return node.op == Op::kRepeat && node.attributes.loop == loop;
    });
    for (int pass = 0; pass < graph.passes_of(loop); ++pass) {
      const int place =
          loop == codegen::kNone ? tap.inputs[0] : static_cast<int>(repeat - graph.nodes.begin()) - 1;
      taps.emplace_back(place, pass, tap.inputs[0],
                        tap_name(tap.label, tap.attributes.begin + (pass * tap.attributes.stride)));
    }
  }
  std::ranges::sort(taps);
  std::vector<std::string> names;
  names.reserve(taps.size());
  for (const auto& tap : taps) names.push_back(std::get<std::string>(tap));
  for (const int id : graph.ports({Op::kOutput})) names.push_back(graph[id].label);
  return names;
}

Arrays interpret(const codegen::Graph& graph, const Model& model, const Arrays& inputs,
                 const codegen::Interpreter::Disturbance& disturbance = {}) {
  Arrays taps;
  Arrays outputs =
      codegen::Interpreter(graph, *model.weights, inputs, [&](int id, int pass, const codegen::Array& value) {
        const codegen::Node& tap = graph[id];
        if (tap.op == Op::kTap) {
          taps[tap_name(tap.label, tap.attributes.begin + (pass * tap.attributes.stride))] = value;
        }
      }).run(disturbance);
  outputs.merge(taps);
  return outputs;
}

/// A dump's tensors under the names of `known`. The first tap of a name may lack its ".0".
Arrays read_dump(const fs::path& file, const std::vector<std::string>& known) {
  const std::map<std::string, codegen::StoredTensor> tensors = codegen::open_safetensors(file);
  Arrays expected;
  for (const std::string& name : known) {
    const auto tensor = tensors.contains(name) || !name.ends_with(".0")
                            ? tensors.find(name)
                            : tensors.find(name.substr(0, name.size() - 2));
    if (tensor != tensors.end()) expected[name].values = values_of(tensor->second, name);
  }
  if (expected.empty()) {
    throw Error("{} holds none of the model's outputs or taps\n  name its tensors like {}", file.string(),
                known.back());
  }
  return expected;
}

/// Taps change what is fused, so the outputs come from the code that users get.
Arrays run_generated(const Model& model, ModelFlags flags, Session& plain, const Arrays& inputs, int chunk) {
  Arrays values = plain.evaluate(inputs, chunk);
  if (model.graph.ports({Op::kTap}).empty()) return values;
  flags.options.taps = true;
  Session tapped(model, flags);
  const auto record = [](void* listener, const tenon_tap* tap) {
    std::vector<double>& to = (*static_cast<Arrays*>(listener))[tap_name(tap->name, tap->index)].values;
    for (std::ptrdiff_t row = 0; row < tap->rows; ++row) {
      to.insert(to.end(), tap->values + (row * tap->stride), tap->values + (row * tap->stride) + tap->width);
    }
  };
  tapped.instance().observer = {record, nullptr, &values};
  tapped.evaluate(inputs, chunk);
  return values;
}

/// Whether a decoder gives the same last row when no other is wanted, and beside a second sequence that is
/// further on.
bool agrees_in_a_batch(Session& session, const Arrays& inputs, const Arrays& alone) {
  const codegen::Graph& graph = session.plan().graph;
  const codegen::Entry& step = session.interface().step;
  const auto length = static_cast<std::int32_t>(inputs.at(graph[step.inputs[0]].label).rows);
  const std::int32_t lead = length / 2;
  Arguments arguments(graph);
  for (const int port : step.inputs) {
    std::vector<double> twice = inputs.at(graph[port].label).values;
    twice.insert(twice.end(), inputs.at(graph[port].label).values.begin(),
                 inputs.at(graph[port].label).values.end());
    arguments.add_input(port, {{graph[port].label, {0, twice}}}, 0, std::int64_t{2} * length);
  }
  for (const int port : step.outputs) arguments.add_output(port, 2);

  session.start(inputs);
  const host::Mapping second(session.instance().state_bytes);
  session.fork_into(second.data());
  if (lead > 0) session.step(arguments.in.data(), lead, 0, arguments.out.data());
  arguments.seek(lead);
  const tenon_feed feeds[] = {{session.instance().state, length - lead, 1}, {second.data(), length, 1}};
  session.step(arguments.in.data(), feeds, arguments.out.data());

  Arrays batched;
  arguments.append_outputs(batched);
  return std::ranges::all_of(batched, [&](const auto& output) {
    const std::span<const double> rows = output.second.values;
    const auto last = std::span(alone.at(output.first).values).last(rows.size() / 2);
    return std::ranges::equal(rows.first(last.size()), last) &&
           std::ranges::equal(rows.last(last.size()), last);
  });
}

double relative_error(const std::string& name, const std::vector<double>& actual,
                      const std::vector<double>& expected) {
  if (actual.size() != expected.size()) {
    throw Error("{} has {} values, but the reference has {}", name, actual.size(), expected.size());
  }
  double error = 0;
  double largest = std::numeric_limits<double>::min();
  for (std::size_t place = 0; place < actual.size(); ++place) {
    if (actual[place] != expected[place] && !std::isfinite(actual[place] - expected[place])) return HUGE_VAL;
    if (!std::isfinite(expected[place])) continue;
    error = std::max(error, std::abs(actual[place] - expected[place]));
    largest = std::max(largest, std::abs(expected[place]));
  }
  return error / largest;
}

struct Comparison {
  std::string name;
  double error;
  double tolerance;

  [[nodiscard]] bool differs() const { return error > tolerance; }
};

/// Raises each tolerance to three times the error that noise gives that value. One run can be lucky, the more
/// so the fewer elements a value has, so they go on while anything differs.
void allow_rounding(std::vector<Comparison>& comparisons, const Arrays& expected,
                    const std::function<Arrays()>& noisy_run) {
  constexpr int kMostRuns = 16;
  for (int run = 0; run < kMostRuns && std::ranges::any_of(comparisons, &Comparison::differs); ++run) {
    const Arrays noisy = noisy_run();
    for (Comparison& value : comparisons) {
      const double moved =
          relative_error(value.name, noisy.at(value.name).values, expected.at(value.name).values);
      if (std::isfinite(moved)) value.tolerance = std::max(value.tolerance, kExactTolerance + (3 * moved));
    }
  }
}

void print_result(const std::vector<Comparison>& comparisons,
                  const std::optional<std::string>& first_difference, double tolerance,
                  const ModelFlags& flags, const VerifyFlags& own) {
  nlohmann::json values = nlohmann::json::array();
  for (const Comparison& value : comparisons) {
    values.push_back({{"name", value.name}, {"error", value.error}, {"tolerance", value.tolerance}});
    if (!flags.json)
      fmt::print("{:9.2e}  {}{}\n", value.error, value.name, value.differs() ? "  DIFFERS" : "");
  }
  const std::string against = own.against ? own.against->string() : "the interpreter";
  const auto bound = [&](const char* whose) {
    return own.by_rounding ? "what rounding explains"
                           : fmt::format("{} of {} largest value", tolerance, whose);
  };
  if (flags.json) {
    const nlohmann::json first = first_difference ? nlohmann::json(*first_difference) : nullptr;
    fmt::print(
        "{}\n",
        nlohmann::json{{"tolerance", tolerance}, {"first_difference", first}, {"values", values}}.dump());
  } else if (first_difference) {
    fmt::print("{} is the first to differ from {} by more than {}\n", *first_difference, against,
               bound("its"));
  } else {
    fmt::print("agrees with {}: every error is within {}\n", against, bound("the"));
  }
}

}  // namespace

bool verify(const ModelFlags& flags, const VerifyFlags& own) {
  const Model model = load_model(flags);
  Session session(model, flags.feeding({.tokens = own.tokens, .sequences = 2}));
  const codegen::Graph reference = codegen::reference_graph(model.graph, flags.options);
  const std::vector<std::string> names = in_order(reference);

  Arrays inputs = sample_inputs(session.plan(), own.tokens);
  if (const std::optional<fs::path> file = own.inputs ? own.inputs : own.against) {
    std::set<std::string> allowed = labels_of(reference, {Op::kTap});
    allowed.insert(names.begin(), names.end());
    const Batch batch = read_inputs(reference, *file, allowed);
    if (batch.sequences.size() != 1) {
      throw Error("{} holds a batch of {}, and `verify` takes one sequence", file->string(),
                  batch.sequences.size());
    }
    inputs = batch.sequences[0];
  }
  const Arrays actual = run_generated(model, flags, session, inputs, own.chunk);
  const Arrays expected = own.against ? read_dump(*own.against, names) : interpret(reference, model, inputs);

  const double tolerance =
      own.tolerance.value_or(own.by_rounding ? kExactTolerance : usual_tolerance(session.plan()));
  std::vector<Comparison> comparisons;
  for (const std::string& name : names) {
    if (!expected.contains(name)) continue;
    comparisons.push_back(
        {name, relative_error(name, actual.at(name).values, expected.at(name).values), tolerance});
  }
  if (own.by_rounding) {
    std::mt19937 random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): results must repeat.
    allow_rounding(comparisons, expected,
                   [&] { return interpret(reference, model, inputs, rounding_of(session.plan(), random)); });
  }

  std::optional<std::string> first_difference;
  if (const auto first = std::ranges::find_if(comparisons, &Comparison::differs);
      first != comparisons.end()) {
    first_difference = first->name;
  } else if (session.interface().has_step && !agrees_in_a_batch(session, inputs, actual)) {
    first_difference = "the last row of a batch";
  }
  print_result(comparisons, first_difference, tolerance, flags, own);
  return !first_difference;
}

}  // namespace tenon::cli
