#include "codegen/emit/api.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "codegen/emit/writer.h"
#include "codegen/error.h"

namespace tenon::codegen {
namespace {

std::string pointers(const Api& api, const std::vector<int>& ports) {
  std::string text;
  for (const int port : ports) text += fmt::format(", {}* {}", api.element_type(port), api.names.value(port));
  return text;
}

}  // namespace

Api::Api(const Plan& for_plan, std::string model)
    : plan(for_plan), name(std::move(model)), names(plan), interface(interface_of(plan)) {
  if (name != identifier_from(name) || is_reserved(name)) {
    throw Error("{:?} cannot name a model's functions and namespace\n  choose a C identifier with --name",
                name);
  }
}

std::string Api::function(std::string_view suffix) const { return fmt::format("{}_{}", name, suffix); }

std::string Api::macro(std::string_view suffix) const {
  std::string text = function(suffix);
  std::ranges::transform(text, text.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
  return text;
}

std::string_view Api::element_type(int port) const {
  const Op op = plan.graph[port].op;
  return op == Op::kTokens ? "const int32_t" : op == Op::kInput ? "const float" : "float";
}

std::string Api::whole_signature() const {
  std::string lengths;
  for (const Axis& tokens : interface.whole.axes) lengths += ", int32_t " + length(tokens);
  return fmt::format("tenon_status {}(const tenon_instance* instance{}{}{})", function(whole_verb()),
                     pointers(*this, interface.whole.inputs), lengths,
                     pointers(*this, interface.whole.outputs));
}

std::string Api::step_signature() const {
  return fmt::format("tenon_status {}(const tenon_instance* instance{}, int32_t count, int32_t wanted{})",
                     function("step"), pointers(*this, interface.step.inputs),
                     pointers(*this, interface.step.outputs));
}

std::string Api::greedy_signature() const {
  return fmt::format("tenon_status {}(const float* logits, int32_t* token)", function("greedy"));
}

}  // namespace tenon::codegen
