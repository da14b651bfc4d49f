#pragma once

#include "host/error.h"
#include "runtime/tenon.h"

namespace tenon::host {

/// Throws the status's text.
inline void require_ok(tenon_status status) {
  if (status != TENON_OK) throw Error(tenon_status_text(status));
}

}  // namespace tenon::host
