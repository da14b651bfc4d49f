// Starts a source that holds a model for the one x86 level in HWY_BASELINE_TARGETS, whatever the flags are.
//
// The linker keeps one copy of each inline function, and must not keep one that needs a higher level than its
// caller. So every header that is not Tenon's is read here, before the level is switched on, and the source
// renames the namespace `tenon`.
#pragma once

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

#include "runtime/highway.h"
