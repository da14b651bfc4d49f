#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "codegen/explain/report.h"

namespace tenon::codegen {
namespace {

std::string how_computed(const ValueReport& value) {
  std::vector<std::string> parts;
  if (value.fused.size() > 1) parts.push_back(fmt::format("fused: {}", fmt::join(value.fused, " ")));
  if (!value.views.empty()) parts.push_back(fmt::format("views: {}", fmt::join(value.views, ", ")));
  return fmt::to_string(fmt::join(parts, "; "));
}

nlohmann::json to_json(const std::vector<ValueReport>& values) {
  nlohmann::json list = nlohmann::json::array();
  for (const ValueReport& value : values) {
    list.push_back({{"name", value.name},
                    {"shape", value.shape},
                    {"axes", value.axes},
                    {"home", value.home},
                    {"offset", value.place.offset},
                    {"bytes", value.place.bytes},
                    {"fused", value.fused},
                    {"views", value.views}});
  }
  return list;
}

}  // namespace

std::string in_units(std::size_t bytes) {
  constexpr const char* kUnits[] = {"B", "KiB", "MiB", "GiB"};
  auto amount = static_cast<double>(bytes);
  int unit = 0;
  for (; amount >= 1024 && unit < 3; ++unit) amount /= 1024;
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string to_text(const Report& report) {
  std::size_t name_width = 0;
  for (const StepReport& step : report.steps) {
    for (const auto* list : {&step.values, &step.weights}) {
      for (const ValueReport& value : *list) name_width = std::max(name_width, value.name.size());
    }
  }
  std::string text = fmt::format("{}: {}\n", report.name, report.summary);
  const auto add_line = [&](std::string line) { text += line.erase(line.find_last_not_of(' ') + 1) + '\n'; };
  const StepReport* previous = nullptr;
  for (const StepReport& step : report.steps) {
    if (previous == nullptr || previous->stage != step.stage || previous->loop != step.loop) {
      const std::string stage = step.stage == "step"
                                    ? fmt::format("step of {} after {}", report.tokens, report.history)
                                    : step.stage;
      text += fmt::format("\n{}{}\n", stage,
                          step.loop == kNone ? "" : fmt::format(", in each of {} passes", step.passes));
    }
    text += fmt::format("  {}. {}{}\n", &step - report.steps.data() + 1, step.kind,
                        step.operations == 0 ? "" : fmt::format(", {} operations", step.operations));
    for (const auto* list : {&step.values, &step.weights}) {
      for (const ValueReport& value : *list) {
        add_line(fmt::format("     {:{}}  {:16}  {:32}  {:16} {:>9}  {}", value.name, name_width, value.shape,
                             value.axes, value.home, in_units(value.place.bytes), how_computed(value)));
      }
    }
    for (const std::string& note : step.notes) add_line("     " + note);
    previous = &step;
  }
  text += '\n';
  for (const RingReport& ring : report.rings) {
    text += fmt::format("ring {}: {} slots; this step writes from slot {}\n", ring.name, ring.slots,
                        report.history % ring.slots);
  }
  text += fmt::format("a token: {} operations, {} bytes of weights and cache read\n",
                      report.operations_per_token, report.bytes_per_token);
  return text +
         fmt::format("bytes: {} of weights, {} of state, {} of scratch and {} more for each further thread\n",
                     report.needs.weights_bytes, report.needs.state_bytes, report.needs.scratch_bytes,
                     report.needs.thread_scratch_bytes);
}

std::string to_json(const Report& report) {
  nlohmann::json steps = nlohmann::json::array();
  for (const StepReport& step : report.steps) {
    steps.push_back({{"stage", step.stage},
                     {"kind", step.kind},
                     {"passes", step.passes},
                     {"values", to_json(step.values)},
                     {"weights", to_json(step.weights)},
                     {"notes", step.notes},
                     {"operations", step.operations},
                     {"bytes", step.bytes}});
  }
  const nlohmann::json all{{"name", report.name},
                           {"weights_bytes", report.needs.weights_bytes},
                           {"state_bytes", report.needs.state_bytes},
                           {"scratch_bytes", report.needs.scratch_bytes},
                           {"operations_per_token", report.operations_per_token},
                           {"bytes_per_token", report.bytes_per_token},
                           {"steps", steps}};
  return all.dump() + '\n';
}

}  // namespace tenon::codegen
