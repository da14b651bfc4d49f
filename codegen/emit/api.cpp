#include "codegen/emit/api.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "codegen/emit/writer.h"
#include "codegen/error.h"

namespace tenon::codegen {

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

}  // namespace tenon::codegen
