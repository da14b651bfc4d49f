// Highway as headers alone. Include this before any other of its headers.
#pragma once

// Its debug checks, which are on at -O0 and under sanitizers, would need its library.
#ifndef HWY_IS_DEBUG_BUILD
#define HWY_IS_DEBUG_BUILD 0
#endif

#include <hwy/highway.h>
