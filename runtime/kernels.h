// All that generated source calls.
#pragma once

#include "runtime/attend.h"
#include "runtime/call.h"
#include "runtime/decoding/row_passes.h"
#include "runtime/greedy.h"
#include "runtime/kv_cache.h"
#include "runtime/matmul.h"
#include "runtime/pack.h"
#include "runtime/pass.h"
#include "runtime/sequence.h"
#include "runtime/simd.h"
#include "runtime/transfer.h"
#include "runtime/vector_math.h"
