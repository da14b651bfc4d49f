// Named axes. Two axes match only if both name and extent do, so a transposed square matrix does not compile.
#pragma once

#include <type_traits>

#include "dsl/graph.h"

#define TENON_DETAIL_AXIS(axis_name, over_tokens)         \
  template <int kExtent>                                  \
    requires(kExtent > 0)                                 \
  struct axis_name {                                      \
    static constexpr std::string_view name = #axis_name;  \
    static constexpr int extent = kExtent;                \
    static constexpr bool is_token_axis = over_tokens;    \
    static constexpr bool is_feature_axis = !over_tokens; \
  }

/// Declares `name<N>`, a feature axis of exactly N elements.
#define TENON_AXIS(name) TENON_DETAIL_AXIS(name, false)

/// Declares `name<N>`, an axis of at most N tokens. Its length is known at run time.
#define TENON_TOKEN_AXIS(name) TENON_DETAIL_AXIS(name, true)

namespace tenon {

TENON_TOKEN_AXIS(seq);
TENON_TOKEN_AXIS(src);
TENON_TOKEN_AXIS(tgt);
TENON_TOKEN_AXIS(frames);    // What `unfold` gives when it changes the length.
TENON_TOKEN_AXIS(prefixed);  // What `prepend` gives.
TENON_TOKEN_AXIS(pairs);     // Inside a score expression: one query with one key.

TENON_AXIS(model);
TENON_AXIS(ff);
TENON_AXIS(vocab);
TENON_AXIS(positions);
TENON_AXIS(inner);
TENON_AXIS(kv_inner);
TENON_AXIS(qkv);
TENON_AXIS(heads);
TENON_AXIS(kv_heads);
TENON_AXIS(head);
TENON_AXIS(rotary);
TENON_AXIS(taps);
TENON_AXIS(part);  // For widths that library code needs only in passing.

/// The axis of a value that came from a rejected operation. It fits everywhere, so one mistake is one error.
struct mistake {
  static constexpr std::string_view name = "mistake";
  static constexpr int extent = 1;
  static constexpr bool is_token_axis = true;
  static constexpr bool is_feature_axis = true;
};

template <class A>
concept TokenAxis = A::is_token_axis;

template <class A>
concept FeatureAxis = A::is_feature_axis;

namespace detail {

template <class... A>
inline constexpr bool kWellFormed = true;

template <class First, class... Rest>
inline constexpr bool kWellFormed<First, Rest...> =
    (FeatureAxis<Rest> && ...) && sizeof...(Rest) + (TokenAxis<First> ? 0 : 1) <= ir::kMaxRank;

/// At most one token axis, which comes first, then up to four feature axes.
template <class... A>
concept WellFormed = kWellFormed<A...>;

template <class... A>
concept OnlyFeatures = WellFormed<A...> && (FeatureAxis<A> && ...);

template <class... A>
concept LearnedTokens = WellFormed<A...> && !OnlyFeatures<A...> && sizeof...(A) <= ir::kMaxRank;

/// No operation gives a tensor that is not well formed, but its type may be named.
template <class... A>
constexpr ir::Shape make_shape() {
  ir::Shape shape;
  if constexpr (WellFormed<A...>) {
    (((TokenAxis<A> ? shape.tokens : shape.features[shape.rank++]) = ir::Axis{A::name, A::extent}), ...);
  }
  return shape;
}

template <class... A>
inline constexpr ir::Shape kShape = make_shape<A...>();

/// Which feature axes of `whole` those of `part` stand for, one bit each and matched from the right.
/// kNone unless `part` is `whole` with some axes left out.
constexpr int kept_axes(const ir::Shape& part, const ir::Shape& whole) {
  if (part.has_tokens() && part.tokens != whole.tokens) return ir::kNone;
  int kept = 0;
  int unmatched = part.rank;
  for (int axis = whole.rank - 1; axis >= 0 && unmatched > 0; --axis) {
    if (whole.features[axis] != part.features[unmatched - 1]) continue;
    kept |= 1 << axis;
    --unmatched;
  }
  return unmatched == 0 ? kept : ir::kNone;
}

/// The place of `A` among the feature axes of `shape`; kNone unless it is there exactly once.
template <class A>
constexpr int place_of(const ir::Shape& shape) {
  int place = ir::kNone;
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (shape.features[axis] != ir::Axis{A::name, A::extent}) continue;
    if (place != ir::kNone) return ir::kNone;
    place = axis;
  }
  return place;
}

}  // namespace detail
}  // namespace tenon
