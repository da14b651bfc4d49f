// Every extent from 1 to 67, each cut from a row of the input whose later elements are NaN.
#include "dsl/tenon.h"

using namespace tenon;

TENON_AXIS(extents);

using T = seq<2>;
using Extents = extents<67>;
using Row = model<68>;

template <int kExtent>
constexpr Tensor<T, part<1>> through_loops(Tensor<T, Extents, Row> rows) {
  using A = inner<kExtent>;
  const auto x = slice<A, 0>(merge<Row>(slice<part<1>, kExtent - 1, Extents>(rows)));
  const auto shifted = x - maximum<A>(x);
  return broadcast<T, part<1>>(sum<A>(shifted * shifted) / kExtent);
}

template <int... kBelow>
constexpr auto all_extents(Tensor<T, Extents, Row> rows, std::integer_sequence<int, kBelow...> /*extents*/) {
  return (through_loops<kBelow + 1>(rows) + ...);
}

constexpr auto tails(Scope p) {
  return all_extents(input<T, Extents, Row>(p, "rows"), std::make_integer_sequence<int, Extents::extent>());
}

constexpr auto graph = encoder_of<tails>();
