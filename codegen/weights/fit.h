#pragma once

#include <map>
#include <string>

#include "codegen/graph.h"
#include "codegen/weights/safetensors.h"

namespace tenon::codegen {

/// One table of the tensors that are missing, left over, or of the wrong shape or type. Empty if there are
/// none. Extents of 1 do not count, so a class token saved as [1, 1, D] fits [D].
std::string misfit_table(const Graph& graph, const std::map<std::string, StoredTensor>& tensors);

}  // namespace tenon::codegen
