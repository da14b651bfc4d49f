// The headers that lay out what the command and a compiled model hand each other, as the command was built
// with them.
#pragma once

#include <initializer_list>
#include <string_view>

namespace tenon::cli {

struct SharedHeader {
  std::string_view path;
  std::initializer_list<int> bytes;  // clang takes embedded bytes for one string in a list of characters.
};

// clang-format off
inline constexpr SharedHeader kSharedHeaders[] = {
    {"dsl/graph.h", {
#embed "../dsl/graph.h"
    }},
    {"runtime/decoding/decoder.h", {
#embed "../runtime/decoding/decoder.h"
    }},
    {"runtime/image.h", {
#embed "../runtime/image.h"
    }},
    {"runtime/layout.h", {
#embed "../runtime/layout.h"
    }},
    {"runtime/state_layout.h", {
#embed "../runtime/state_layout.h"
    }},
    {"runtime/tenon.h", {
#embed "../runtime/tenon.h"
    }},
};
// clang-format on

}  // namespace tenon::cli
