#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "dsl/graph.h"

namespace tenon::codegen {

/// What an elementwise function means. Operands that it does not take are ignored.
inline double apply_scalar(ir::Fn fn, double a, double b = 0, double c = 0) {
  using enum ir::Fn;
  switch (fn) {
    case kIdentity: return a;
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: return a / b;
    case kMin: return std::isnan(b) ? b : std::min(a, b);
    case kMax: return std::isnan(b) ? b : std::max(a, b);
    case kLess: return a < b ? 1 : 0;
    case kLessEqual: return a <= b ? 1 : 0;
    case kWhere: return a != 0 ? b : c;
    case kNegate: return -a;
    case kAbs: return std::abs(a);
    case kFloor: return std::floor(a);
    case kSqrt: return std::sqrt(a);
    case kExp: return std::exp(a);
    case kLog: return std::log(a);
    case kTanh: return std::tanh(a);
    case kErf: return std::erf(a);
    case kSin: return std::sin(a);
    case kCos: return std::cos(a);
    case kToSingle: return static_cast<float>(a);
    default: throw std::logic_error("not an elementwise function");
  }
}

}  // namespace tenon::codegen
