#include "cli/cache.h"

#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/output.h"

namespace tenon::cli {
namespace {

struct Usage {
  std::string label;
  std::uintmax_t bytes = 0;
};

/// Each weight image, the largest first, and then all the rest as one.
std::vector<Usage> usage_of(const std::vector<fs::path>& files) {
  std::vector<Usage> usage;
  Usage rest{"compiled code and the rest"};
  for (const fs::path& file : files) {
    std::error_code gone;  // Another command may be at work.
    const std::uintmax_t bytes = fs::file_size(file, gone);
    if (gone) continue;
    if (file.extension() == ".weights") {
      usage.push_back({label_of(file), bytes});
    } else {
      rest.bytes += bytes;
    }
  }
  std::ranges::sort(usage, std::greater(), &Usage::bytes);
  usage.push_back(rest);
  return usage;
}

std::uintmax_t total_of(const std::vector<Usage>& usage) {
  std::uintmax_t bytes = 0;
  for (const Usage& part : usage) bytes += part.bytes;
  return bytes;
}

double megabytes(std::uintmax_t bytes) { return static_cast<double>(bytes) / 1e6; }

}  // namespace

void list_cache(bool json) {
  const std::vector<Usage> usage = usage_of(cache_files());
  if (json) {
    nlohmann::json result{{"folder", cache_root().string()}, {"bytes", total_of(usage)}};
    for (const auto& [label, bytes] : usage)
      result["entries"].push_back({{"label", label}, {"bytes", bytes}});
    print_json(result);
    return;
  }
  for (const auto& [label, bytes] : usage) {
    fmt::print("{:9.1f} MB  {}\n", megabytes(bytes), codegen::printable(label));
  }
  fmt::print("{:9.1f} MB  in {}\n", megabytes(total_of(usage)), cache_root().string());
}

void clear_cache(bool json) {
  const std::vector<fs::path> files = cache_files();
  const std::uintmax_t bytes = total_of(usage_of(files));
  for (const fs::path& file : files) {
    fs::remove(file);
    std::error_code not_empty;
    if (is_cache_name(file.parent_path())) fs::remove(file.parent_path(), not_empty);
  }
  if (json) {
    print_json({{"bytes", bytes}});
  } else {
    fmt::print("removed {:.1f} MB from {}\n", megabytes(bytes), cache_root().string());
  }
}

}  // namespace tenon::cli
