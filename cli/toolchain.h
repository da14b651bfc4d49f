// Compiles C++ into a library and loads it, through the cache.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace tenon::cli {

/// The folder that holds dsl/, models/ and runtime/.
fs::path tenon_root();

/// Throws if the command and what it compiles would disagree about the types that pass between them.
void require_fresh_command();

/// The folder that holds hwy/.
fs::path highway_folder();
fs::path highway_licence();

/// By its path, or on the PATH.
std::optional<fs::path> find_program(const fs::path& name);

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

/// A Makefile rule, as build systems read it to learn when `target` is stale.
std::string dependency_rule(const fs::path& target, const std::vector<fs::path>& dependencies);

}  // namespace tenon::cli
