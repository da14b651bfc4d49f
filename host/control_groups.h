#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace tenon::host {

/// The folders in which Linux may state this process's limits for a controller such as "cpu": those of its
/// control group and of that group's parents, in either version.
inline std::vector<std::filesystem::path> control_groups(const std::string& controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, names, path;
       std::getline(groups, id, ':') && std::getline(groups, names, ':') && std::getline(groups, path);) {
    // NOLINTNEXTLINE(readability-container-contains): users' projects compile this folder as C++20.
    if (!names.empty() && (',' + names + ',').find(',' + controller + ',') == std::string::npos) continue;
    folders.emplace_back(names.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller);
    for (const auto& step : std::filesystem::path(path).relative_path())
      folders.push_back(folders.back() / step);
  }
  return folders;
}

}  // namespace tenon::host
