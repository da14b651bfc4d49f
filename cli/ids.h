// Token ids as a user types or saves them.
#pragma once

#include <string>
#include <string_view>

#include "codegen/interpreter.h"

namespace tenon::cli {

/// "0, 1, 2" as one input. `where` is its flag or file, for errors.
codegen::Array parse_ids(std::string text, std::string_view where);

/// `where` is their flag or file, for errors.
void check_ids(const codegen::Array& ids, int vocabulary, std::string_view where);

}  // namespace tenon::cli
