// What the declarations in mistakes/ share.
#pragma once

#include "dsl/tenon.h"

using namespace tenon;

using D = model<64>;
using F = ff<256>;
using V = vocab<100>;
using T = seq<16>;
using X = Tensor<T, D>;
