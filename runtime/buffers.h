// Arguments of the generated C++ wrappers. They carry a model's extents into the caller's code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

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

}  // namespace detail

/// A caller's array, std::array, span or vector, seen as up to `kMaxRows` rows of `kWidth` elements.
/// A wrong extent does not compile where the type holds it, and is a status where it does not.
template <class T, std::size_t kWidth, std::size_t kMaxRows = INT32_MAX>
class RowsOf {
 public:
  // NOLINTBEGIN(google-explicit-constructor, bugprone-forwarding-reference-overload): it converts like a
  // span.
  template <class Range>
    requires(detail::may_hold_rows<Range>(kWidth, kMaxRows))
  constexpr RowsOf(Range&& range) : elements_(range) {}

  template <class Buffer>
    requires(!detail::may_hold_rows<Buffer>(kWidth, kMaxRows))
  __attribute__((
      unavailable("the buffer must hold whole rows of kWidth elements, and at most kMaxRows of "
                  "them"))) constexpr RowsOf(Buffer&&) {}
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

}  // namespace tenon
