// The functions of a model's C interface. Its header and its source are both written from this list.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codegen/emit/api.h"
#include "codegen/emit/writer.h"

namespace tenon::codegen {

struct Parameter {
  std::string type;
  std::string name;
};

struct Function {
  std::string comment;
  std::string result;
  std::string verb;  ///< "step" for toy_step.
  std::vector<Parameter> parameters;
  std::function<void(Writer&)> body;  ///< It refers to the Api that it was made from.

  [[nodiscard]] std::string signature(const Api& api) const;
};

std::vector<Function> functions_of(const Api& api);

}  // namespace tenon::codegen
