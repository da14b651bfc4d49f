// Structs of parameters whose field names are the checkpoint's tensor names.
#pragma once

#include <boost/hana/accessors.hpp>
#include <boost/hana/define_struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/string.hpp>
#include <boost/hana/unpack.hpp>

#include "dsl/scope.h"
#include "dsl/tensor.h"

/// Declares the fields of a parameter struct: `TENON_PARAMS(Mlp, (Linear<D, F>, up), (Linear<F, D>, down))`.
/// A field is a `Tensor`, another such struct, or anything that can be constructed from a `Scope`.
#define TENON_PARAMS BOOST_HANA_DEFINE_STRUCT

namespace tenon {
namespace detail {

template <class... Axes>
constexpr auto parameter_like(Scope p, Tensor<Axes...> /*type*/) {
  return parameter<Axes...>(p);
}

}  // namespace detail

/// Declares all the parameters of `Weights` under `p`.
template <class Weights>
constexpr Weights params(Scope p) {
  namespace hana = boost::hana;
  if constexpr (hana::Struct<Weights>::value) {
    return hana::unpack(hana::accessors<Weights>(), [&](auto... field) {
      return Weights{params<std::remove_cvref_t<decltype(hana::second(field)(std::declval<Weights&>()))>>(
          p / hana::first(field).c_str())...};
    });
  } else if constexpr (AnyTensor<Weights>) {
    return detail::parameter_like(p, Weights{});
  } else {
    return Weights(p);
  }
}

}  // namespace tenon
