// What a standalone folder holds of Tenon and of Highway.
#pragma once

#include <string_view>
#include <vector>

#include "cli/standalone/output_folder.h"

namespace tenon::cli {

struct Copies {
  Files files;
  std::vector<fs::path> originals;
};

/// The runtime, the Highway headers that it reaches on `target`, and both licences.
Copies copies_for(std::string_view target);

/// Every header and source under runtime/, in order.
std::vector<fs::path> runtime_files();

/// The decoding library as one source. Its definitions are weak, so each model may bring it along.
std::string decoding_source();

}  // namespace tenon::cli
