// All of Highway that the runtime uses.
#pragma once

// Its debug checks, which are on at -O0 and under sanitizers, would need its library.
#ifndef HWY_IS_DEBUG_BUILD
#define HWY_IS_DEBUG_BUILD 0
#endif

#include <hwy/contrib/math/fast_math-inl.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>
