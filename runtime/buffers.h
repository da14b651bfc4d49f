// Arguments of the generated C++ wrappers. They carry a model's extents into the caller's code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "runtime/tenon.h"

// An error at the caller's line. clang prints a constructor's template arguments only under `diagnose_if`.
#ifdef __clang__
#define TENON_BUFFER_RULE(rule) __attribute__((diagnose_if(noexcept(this), rule, "error")))
#else
#define TENON_BUFFER_RULE(rule) __attribute__((unavailable(rule)))
#endif

namespace tenon {
namespace detail {

template <class Range>
using SpanOf = decltype(std::span(std::declval<Range&>()));

/// Whether a range of this type could hold between one and `max_rows` whole rows.
template <class Range>
constexpr bool may_hold_rows(std::size_t width, std::size_t max_rows) {
  constexpr std::size_t kExtent = SpanOf<Range>::extent;
  return kExtent == std::dynamic_extent ||
         (kExtent > 0 && kExtent % width == 0 && kExtent / width <= max_rows);
}

template <class Range, class T, std::size_t kWidth, std::size_t kMaxRows>
concept Fits = std::is_constructible_v<std::span<T>, SpanOf<Range>> && may_hold_rows<Range>(kWidth, kMaxRows);

}  // namespace detail

/// A caller's array, std::array, span or vector, seen as up to `kMaxRows` rows of `kWidth` elements.
/// A wrong extent does not compile where the type holds it, and is a status where it does not.
template <class T, std::size_t kWidth, std::size_t kMaxRows = INT32_MAX>
class RowsOf {
 public:
  // NOLINTBEGIN(google-explicit-constructor, bugprone-forwarding-reference-overload): it converts like a
  // span.
  template <class Range>
    requires detail::Fits<Range, T, kWidth, kMaxRows>
  constexpr RowsOf(Range&& range) : elements_(range) {}

  template <class Buffer, class Wanted = RowsOf>
    requires(!detail::Fits<Buffer, T, kWidth, kMaxRows> &&
             !std::is_same_v<std::remove_cvref_t<Buffer>, RowsOf>)
  TENON_BUFFER_RULE(
      "a buffer for RowsOf<T, width, most rows> must hold whole rows of that width, with elements of type T")
  constexpr RowsOf(Buffer&&) {}
  // NOLINTEND(google-explicit-constructor, bugprone-forwarding-reference-overload)

  [[nodiscard]] constexpr T* data() const { return elements_.data(); }

  /// -1, which every generated function refuses, if the elements are not whole rows.
  [[nodiscard]] constexpr std::int32_t rows() const {
    const std::size_t count = elements_.size() / kWidth;
    return elements_.size() % kWidth == 0 && count <= INT32_MAX ? static_cast<std::int32_t>(count) : -1;
  }

 private:
  std::span<T> elements_;
};

using Feeds = RowsOf<const tenon_feed, 1>;

namespace detail {

constexpr std::int64_t sum_of(Feeds feeds, std::int32_t tenon_feed::* member) {
  std::int64_t sum = 0;
  for (std::int32_t index = 0; index < feeds.rows(); ++index) sum += feeds.data()[index].*member;
  return sum;
}

}  // namespace detail

constexpr std::int64_t fed_rows(Feeds feeds) { return detail::sum_of(feeds, &tenon_feed::count); }
constexpr std::int64_t wanted_rows(Feeds feeds) { return detail::sum_of(feeds, &tenon_feed::wanted); }

}  // namespace tenon
