#include <catch2/catch_test_macros.hpp>
#include <type_traits>

#include "tests/language/prelude.h"

namespace {

template <class A, class B>
using Product = decltype(A{} * B{});

TEST_CASE("arithmetic gives the wider operand's axes") {
  STATIC_CHECK(std::is_same_v<Product<X, Tensor<D>>, X>);
  STATIC_CHECK(std::is_same_v<Product<Tensor<T>, X>, X>);
  STATIC_CHECK(std::is_same_v<Product<float, X>, X>);
  STATIC_CHECK(std::is_same_v<Product<Tensor<T>, Tensor<>>, Tensor<T>>);
}

TEST_CASE("tokens alone with features alone give both") {
  STATIC_CHECK(std::is_same_v<Product<Tensor<T>, Tensor<F, D>>, Tensor<T, F, D>>);
  STATIC_CHECK(std::is_same_v<Product<Tensor<D>, Tensor<T>>, X>);
}

TEST_CASE("min and max of plain numbers are numbers") {
  STATIC_CHECK(min(2, 0.5) == 0.5);
  STATIC_CHECK(max(2, 7) == 7);
}

}  // namespace
