#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/explain/report.h"
#include "codegen/interpreter.h"

namespace tenon::codegen {

/// The weights of one attention in one layer.
struct HeatMaps {
  std::string title;
  std::int64_t heads = 0;
  Array weights;  ///< [queries, heads, keys]
  std::vector<std::string> query_labels;
  std::vector<std::string> key_labels;
};

/// One page that needs nothing else: no script, font or image from elsewhere.
std::string to_html(const Report& report, const std::vector<HeatMaps>& attentions);

}  // namespace tenon::codegen
