// A model that holds its code once for each x86 level, and picks among them at run time.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/emit/api.h"
#include "codegen/emit/writer.h"

namespace tenon::codegen {

inline constexpr std::string_view kDispatchTarget = "x86";

/// The header's part.
void declare_dispatch(const Api& api, Writer& out);

/// The text of each file, by what follows the model's name in its own: ".cpp", ".avx2.cpp" and so on.
std::map<std::string, std::string> emit_dispatch(const Api& api);

/// Those that only a model with dispatch has.
std::vector<std::string> dispatch_suffixes();

}  // namespace tenon::codegen
