// Compiles C++ into a library and loads it, through the cache.
#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"

namespace tenon::cli {

/// A loaded library. It stays loaded until the process ends, since graphs point into it.
class Library {
 public:
  /// Compiles `source` unless an earlier result still holds. `what` names it for the user.
  Library(const fs::path& source, const std::vector<std::string>& flags, const std::string& what);

  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

  /// Every file that the compiler read.
  [[nodiscard]] const std::vector<fs::path>& dependencies() const { return dependencies_; }

 private:
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_ = nullptr;
  std::vector<fs::path> dependencies_;
};

}  // namespace tenon::cli
