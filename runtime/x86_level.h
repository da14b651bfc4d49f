// Starts a source that holds a model for the one x86 level in HWY_BASELINE_TARGETS, whatever the flags are.
//
// The linker keeps one copy of each inline function, and must not keep one that needs a higher level than its
// caller. So every header that is not Tenon's is read here, before the level is switched on, and the source
// renames the namespace `tenon`.
#pragma once

#include "runtime/highway.h"
// After that.
#include <hwy/contrib/math/fast_math-inl.h>
#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
