#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/session.h"
#include "codegen/rounding.h"
#include "codegen/token_axes.h"
#include "codegen/verification.h"

namespace tenon::cli {
namespace {

using codegen::Arrays;
using codegen::Comparison;
using codegen::Op;

constexpr std::string_view kUnrounded = " before rounding";

/// The first tap of a name may lack its ".0".
const codegen::StoredTensor* find_result(const TensorFile& dump, const std::string& name) {
  const bool is_bare = name.ends_with(".0") && !dump.tensors.contains(name);
  const auto found = dump.tensors.find(is_bare ? codegen::tap_label(name) : name);
  return found == dump.tensors.end() ? nullptr : &found->second;
}

/// A dump's tensors under the names of `known`.
Arrays read_dump(const TensorFile& file, const std::vector<std::string>& known) {
  Arrays expected;
  for (const std::string& name : known) {
    if (const auto* tensor = find_result(file, name)) expected[name].values = values_of(*tensor, name);
  }
  for (const auto& [name, tensor] : file.tensors) {
    const auto has_taps = [&](const std::string& label) {
      return std::ranges::contains(known, label + ".0");
    };
    if (expected.contains(name) || has_taps(name) || !has_taps(codegen::tap_label(name))) continue;
    throw Error("{} holds the tensor {}, but the model has no such tap\n  taps count from 0", file.name,
                codegen::printable(name));
  }
  if (expected.empty()) {
    throw Error("{} holds none of the model's outputs or taps\n  name its tensors like {}", file.name,
                known.back());
  }
  return expected;
}

/// Values are compared in their order, since axes may be split or merged. Swapped ones then only differ.
void note_other_shape(const codegen::Graph& graph, const TensorFile& dump, const std::string& name) {
  const std::vector<codegen::Result> results = results_in_order(graph);
  const codegen::Shape& ours = graph[std::ranges::find(results, name, &codegen::Result::name)->node].shape;
  const std::vector<std::int64_t>& theirs = find_result(dump, name)->shape;
  if (ours.rank == 0 || theirs.empty() || theirs.back() == ours.last_extent()) return;
  note("{} has the shape {} in {}, and {} in the model", name, theirs, dump.name, codegen::to_string(ours));
}

/// Of each sequence one after the other.
Arrays taps_of(const Model& model, ModelFlags flags, const Batch& batch, int chunk) {
  Arrays values;
  if (model.graph.ports({Op::kTap}).empty()) return values;
  flags.options.taps = true;
  Session tapped(model, flags);
  const auto record = [](void* listener, const tenon_tap* tap) {
    std::vector<double>& to =
        (*static_cast<Arrays*>(listener))[codegen::tap_name(tap->name, tap->index)].values;
    for (std::ptrdiff_t row = 0; row < tap->rows; ++row) {
      to.insert(to.end(), tap->values + (row * tap->stride), tap->values + (row * tap->stride) + tap->width);
    }
  };
  tapped.instance().observer = {record, nullptr, &values};
  for (const Arrays& inputs : batch.sequences) tapped.evaluate(inputs, chunk);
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

/// Without a `tolerance`, each value has its own.
void print_result(const std::vector<Comparison>& comparisons,
                  const std::optional<std::string>& first_difference, std::optional<double> tolerance,
                  const ModelFlags& flags, const VerifyFlags& own) {
  nlohmann::json values = nlohmann::json::array();
  for (const Comparison& value : comparisons) {
    values.push_back({{"name", value.name}, {"error", value.error}, {"tolerance", value.tolerance}});
    if (!flags.json)
      fmt::print("{:9.2e}  {}{}\n", value.error, value.name, value.differs() ? "  DIFFERS" : "");
  }
  const std::string against = own.against ? own.against->string() : "the interpreter";
  const auto bound = [&](const char* whose, const char* otherwise) {
    return tolerance ? fmt::format("{} of {} largest value", *tolerance, whose) : otherwise;
  };
  if (flags.json) {
    const nlohmann::json first = first_difference ? nlohmann::json(*first_difference) : nullptr;
    const nlohmann::json common = tolerance ? nlohmann::json(*tolerance) : nullptr;
    print_json({{"tolerance", common}, {"first_difference", first}, {"values", values}});
  } else if (first_difference) {
    fmt::print("{} is the first to differ from {} by more than {}\n", *first_difference, against,
               bound("its", "its tolerance"));
  } else {
    fmt::print("agrees with {}: every error is within {}\n", against, bound("the", "what rounding explains"));
  }
}

/// The results of each sequence one after the other, as a batch axis lays them out.
Arrays joined(const Batch& batch, const std::function<Arrays(const Arrays& inputs)>& run) {
  Arrays all;
  for (const Arrays& inputs : batch.sequences) {
    for (const auto& [name, part] : run(inputs)) {
      all[name].values.insert(all[name].values.end(), part.values.begin(), part.values.end());
    }
  }
  return all;
}

}  // namespace

bool verify(const ModelFlags& flags, const VerifyFlags& own) {
  const Model model = load_model(flags);
  // Steps of any length run on the same code, but each chunk of an encoder has its own code to check.
  const bool encodes_tokens = codegen::find_token_axes(model.graph).longest_besides(model.graph.streamed) > 0;
  const ModelFlags chunked = flags.generating_for(encodes_tokens ? own.chunk : 0);
  Session session(model, chunked.feeding({.tokens = own.tokens, .sequences = 2}));
  const codegen::Plan& plan = session.plan();
  const codegen::Graph reference = codegen::reference_graph(model.graph, flags.options);
  const std::vector<std::string> names = names_in_order(reference);
  const std::optional<TensorFile> dump(own.against);
  const Batch batch = own.inputs ? read_inputs(reference, model.graph, TensorFile(*own.inputs))
                      : dump     ? read_inputs(reference, model.graph, *dump)
                                 : Batch{{sample_inputs(plan, own.tokens)}};
  if (own.inputs && dump) refuse_unknown_tensors(reference, model.graph, *dump);
  const auto interpreted = [&](const codegen::Interpreter::Disturbance& noise = {}) {
    return joined(batch,
                  [&](const Arrays& inputs) { return interpret(reference, *model.weights, inputs, noise); });
  };

  // Taps change what is fused, so the outputs come from the code that users get.
  Arrays actual = joined(batch, [&](const Arrays& inputs) { return session.evaluate(inputs, own.chunk); });
  actual.merge(taps_of(model, chunked, batch, own.chunk));
  const Arrays expected = dump ? read_dump(*dump, names) : interpreted();
  const double tolerance = own.tolerance.value_or(codegen::kExactTolerance);
  std::vector<Comparison> comparisons = compare(names, actual, expected, tolerance);
  const bool by_rounding = !own.tolerance && rounds(plan);
  if (by_rounding) {
    const Arrays clean = dump ? interpreted() : expected;
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): results must repeat.
    allow_rounding(comparisons, clean, [&] { return interpreted(rounding_of(plan, random)); });
    // A mistake in the declaration can be smaller than rounding.
    std::vector<Comparison> unrounded =
        dump ? compare(names, clean, expected, tolerance) : std::vector<Comparison>();
    for (Comparison& value : unrounded) value.name += kUnrounded;
    comparisons.insert(comparisons.begin(), unrounded.begin(), unrounded.end());
  }

  std::optional<std::string> first_difference;
  if (const auto first = std::ranges::find_if(comparisons, &Comparison::differs);
      first != comparisons.end()) {
    first_difference = first->name;
    const bool is_unrounded = !std::ranges::contains(names, first->name);
    if (dump)
      note_other_shape(reference, *dump,
                       first->name.substr(0, first->name.size() - (is_unrounded ? kUnrounded.size() : 0)));
  } else if (session.interface().has_step && !agrees_in_a_batch(session, batch.sequences.back(), actual)) {
    first_difference = "the last row of a batch";
  }
  print_result(comparisons, first_difference, by_rounding ? std::nullopt : std::optional(tolerance), flags,
               own);
  return !first_difference;
}

}  // namespace tenon::cli
