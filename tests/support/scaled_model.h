#pragma once

#include <string_view>

namespace tenon::test {

/// About the smallest declaration that has a weight: `x` times the tensor `w`, both of two elements.
inline constexpr std::string_view kScaled = R"(#include "dsl/tenon.h"
constexpr auto scaled(tenon::Scope p) {
  using A = tenon::model<2>;
  return tenon::input<A>(p, "x") * tenon::parameter<A>(p / "w");
}
constexpr auto graph = tenon::encoder_of<scaled>();
)";

}  // namespace tenon::test
