#include "tests/runtime/banded.h"

#ifndef WIDE_WINDOW
#define WIDE_WINDOW 300
#endif

constexpr auto graph = tenon::test::Banded<WIDE_WINDOW>::graph();
