// Vectors with operators, and loops over them that need no padding. The target is the compiler's own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/highway.h"
#include "runtime/layout.h"

#define TENON_INLINE inline __attribute__((always_inline))
#define TENON_UNROLL _Pragma("GCC unroll 32")

#ifdef TENON_EXPECTED_TARGET
static_assert(HWY_STATIC_TARGET == TENON_EXPECTED_TARGET,
              "the compiler's flags give another Highway target than was asked for");
#endif

// Highway has only its scalar target for Cortex-M, so runtime/cortex_m supplies what those cores add to it.
#if HWY_TARGET == HWY_SCALAR && __ARM_ARCH_PROFILE + 0 == 'M' && defined(__ARM_FEATURE_DSP) && \
    defined(__ARM_FP)
#define TENON_CORTEX_M 1
#else
#define TENON_CORTEX_M 0
#endif
#if TENON_CORTEX_M && __ARM_FEATURE_MVE + 0 == 3
#define TENON_HELIUM 1
#else
#define TENON_HELIUM 0
#endif

/// The first is for what is called from several places and takes little of the time. The second is for aids
/// to debugging, and makes the code around their calls small too.
#if TENON_CORTEX_M
#define TENON_SHARED __attribute__((noinline))
#define TENON_SMALL __attribute__((noinline, cold))
#else
#define TENON_SHARED
#define TENON_SMALL
#endif

#if (defined(TENON_EXPECT_DOT_PRODUCT) && !defined(__ARM_FEATURE_DOTPROD)) || \
    (defined(TENON_EXPECT_DSP) && !TENON_CORTEX_M) || (defined(TENON_EXPECT_HELIUM) && !TENON_HELIUM)
#error "the compiler's flags leave out instructions that the target was chosen for"
#endif

#if TENON_HELIUM
#include "runtime/cortex_m/helium_ops.h"
#elif TENON_CORTEX_M
#include "runtime/cortex_m/dsp_ops.h"
#endif

// Models that were built for different targets must not share code when they are linked together.
namespace tenon::rt::inline HWY_NAMESPACE {

#if TENON_HELIUM
namespace hn = cortex_m::helium;
#elif TENON_CORTEX_M
namespace hn = cortex_m::dsp;
#else
namespace hn = hwy::HWY_NAMESPACE;
#endif
using namespace layout;

/// One core, no caches worth planning for, few registers, and little room for code or stack.
inline constexpr bool kMicrocontroller = TENON_CORTEX_M != 0;

#define TENON_SIZELESS_VECTORS (HWY_HAVE_SCALABLE || HWY_TARGET_IS_SVE)

/// A vector of 32-bit lanes covers at most one line. Of a scalable vector, only 128 bits are sure to exist.
inline constexpr int kLanes =
    TENON_SIZELESS_VECTORS ? 4 : hn::MaxLanes(hn::CappedTag<float, kPanelOutputs>());

template <class T>
using Tag = hn::CappedTag<T, kLanes * sizeof(float) / sizeof(T)>;

/// As many lanes of a narrower type as a vector has floats.
template <class T>
using NarrowTag = hn::Rebind<T, Tag<float>>;

/// A Highway vector that can be an array element on every target.
template <class T>
class Vector {
 public:
  using Raw = hn::Vec<Tag<T>>;

  Vector() = default;
  // NOLINTBEGIN(google-explicit-constructor): numbers and raw vectors mix freely in expressions.
  TENON_INLINE Vector(T value) : Vector(hn::Set(Tag<T>(), value)) {}
#if TENON_SIZELESS_VECTORS
  TENON_INLINE Vector(Raw raw) { hn::StoreU(raw, Tag<T>(), lanes_); }
  TENON_INLINE Raw operator*() const { return hn::LoadU(Tag<T>(), lanes_); }
#else
  TENON_INLINE Vector(Raw raw) : raw_(raw) {}
  TENON_INLINE Raw operator*() const { return raw_; }
#endif
  // NOLINTEND(google-explicit-constructor)

  /// Keeps a running sum in one register. Without it g++ copies and spills sums, and tiles run at half speed.
  TENON_INLINE void pin() {
#if HWY_COMPILER_GCC_ACTUAL && HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
    asm("" : "+v"(raw_.raw));
#endif
  }

  template <class Other>
  [[nodiscard]] TENON_INLINE Vector<Other> as() const {
    return hn::BitCast(Tag<Other>(), **this);
  }

  friend TENON_INLINE Vector operator+(Vector a, Vector b) { return hn::Add(*a, *b); }
  friend TENON_INLINE Vector operator-(Vector a, Vector b) { return hn::Sub(*a, *b); }
  friend TENON_INLINE Vector operator*(Vector a, Vector b) { return hn::Mul(*a, *b); }
  friend TENON_INLINE Vector operator/(Vector a, Vector b) { return hn::Div(*a, *b); }
  friend TENON_INLINE Vector operator&(Vector a, Vector b) { return hn::And(*a, *b); }
  friend TENON_INLINE Vector operator-(Vector a) { return hn::Neg(*a); }

 private:
#if TENON_SIZELESS_VECTORS
  T lanes_[kLanes];
#else
  Raw raw_;
#endif
};

using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;
using Words = Vector<std::uint32_t>;

template <class T>
TENON_INLINE T read(const std::uint8_t* bytes) {
  T value;
  __builtin_memcpy(&value, bytes, sizeof(T));
  return value;
}

template <class T>
TENON_INLINE void write(std::uint8_t* bytes, T value) {
  __builtin_memcpy(bytes, &value, sizeof(T));
}

TENON_INLINE Words load_words(const std::uint8_t* bytes) {
#if TENON_HELIUM
  return hn::LoadU(Tag<std::uint32_t>(), reinterpret_cast<const std::uint32_t*>(bytes));
#elif HWY_TARGET == HWY_SCALAR
  return read<std::uint32_t>(bytes);
#else
  return hn::BitCast(Tag<std::uint32_t>(), hn::LoadU(Tag<std::uint8_t>(), bytes));
#endif
}

TENON_INLINE void store_words(std::uint8_t* bytes, Words words) {
#if TENON_HELIUM
  hn::StoreU(*words, Tag<std::uint32_t>(), reinterpret_cast<std::uint32_t*>(bytes));
#elif HWY_TARGET == HWY_SCALAR
  write(bytes, hn::GetLane(*words));
#else
  hn::StoreU(hn::BitCast(Tag<std::uint8_t>(), *words), Tag<std::uint8_t>(), bytes);
#endif
}

/// The `kCount` elements from `first` on.
template <int kCount = kLanes>
struct Lanes {
  int first;
};

/// Calls `body` with Lanes that cover [0, kExtent): whole vectors, then the tail if there is one.
template <int kExtent, class Body>
TENON_INLINE void for_lanes(const Body& body) {
  constexpr int kTail = kExtent % kLanes;
  for (int first = 0; first < kExtent - kTail; first += kLanes) body(Lanes{first});
  if constexpr (kTail != 0) body(Lanes<kTail>{kExtent - kTail});
}

template <int kStride>
TENON_INLINE auto strided() {
  return hn::Mul(hn::Iota(Tag<std::int32_t>(), 0), hn::Set(Tag<std::int32_t>(), kStride));
}

/// Lanes past the count are zero.
template <int kStride = 1, int kCount>
TENON_INLINE Floats load(const float* values, Lanes<kCount> i) {
  const float* from = values + (static_cast<std::ptrdiff_t>(i.first) * kStride);
  if constexpr (kStride != 1) {
    return hn::GatherIndexN(Tag<float>(), from, strided<kStride>(), kCount);
  } else if constexpr (kCount < kLanes) {
    return hn::LoadN(Tag<float>(), from, kCount);
  } else {
    return hn::LoadU(Tag<float>(), from);
  }
}

template <int kStride = 1, int kCount>
TENON_INLINE void store(float* values, Lanes<kCount> i, Floats x) {
  float* to = values + (static_cast<std::ptrdiff_t>(i.first) * kStride);
  if constexpr (kStride != 1) {
    hn::ScatterIndexN(*x, Tag<float>(), to, strided<kStride>(), kCount);
  } else if constexpr (kCount < kLanes) {
    hn::StoreN(*x, Tag<float>(), to, kCount);
  } else {
    hn::StoreU(*x, Tag<float>(), to);
  }
}

/// Each lane takes the value of the lane whose index differs from its own in the bit `distance`.
TENON_INLINE Floats exchange(Floats x, [[maybe_unused]] int distance) {
#if TENON_HELIUM
  return distance == 1 ? hn::Reverse2(Tag<float>(), *x) : hn::Shuffle1032(*x);
#elif HWY_TARGET == HWY_SCALAR
  return x;
#else
  const auto partner = hn::Xor(hn::Iota(Tag<std::int32_t>(), 0), *Ints(distance));
  return hn::TableLookupLanes(*x, hn::IndicesFromVec(Tag<float>(), partner));
#endif
}

/// Each lane's own index.
template <int kCount>
TENON_INLINE Floats iota(Lanes<kCount> i) {
  return Floats(hn::Iota(Tag<float>(), 0)) + static_cast<float>(i.first);
}

/// `table[index x kStride]` for each lane, with the index rounded down and clamped to `kRows` rows.
template <int kRows, int kStride>
TENON_INLINE Floats look_up(const float* table, Floats index) {
  const Tag<std::int32_t> ints;
  const auto row = hn::Clamp(hn::ConvertTo(ints, *index), hn::Zero(ints), hn::Set(ints, kRows - 1));
  return hn::GatherIndex(Tag<float>(), table, hn::Mul(row, hn::Set(ints, kStride)));
}

/// The same rule for one index.
template <int kRows>
TENON_INLINE int row_at(float index) {
  return index > 0 ? static_cast<int>(smaller(index, static_cast<float>(kRows - 1))) : 0;
}

}  // namespace tenon::rt::inline HWY_NAMESPACE
