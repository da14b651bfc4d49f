#include "cli/library.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "cli/cache.h"
#include "cli/dependency_rule.h"
#include "cli/environment.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/toolchain.h"

namespace tenon::cli {
namespace {

/// Unlike the time of the last write, `cp -p` and rsync cannot set it back.
std::optional<std::chrono::system_clock::time_point> last_change(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return std::nullopt;
  return std::chrono::system_clock::from_time_t(status.st_ctim.tv_sec) +
         std::chrono::nanoseconds(status.st_ctim.tv_nsec);
}

}  // namespace

Library::Library(const fs::path& source, const std::vector<std::string>& flags, const std::string& what) {
  // Models need no more than C++20, whose headers take a fifth less time to read.
  std::vector<std::string> command{find_compiler(), "-std=c++20", "-shared", "-fPIC", "-I", tenon_root()};
  for (const fs::path& folder : dependency_includes()) command.insert(command.end(), {"-isystem", folder});
  command.append_range(flags);
  command.push_back(source);

  // What a source includes is known only from an earlier run, and the result is keyed by those files' state.
  const std::string key = fmt::format("{} {} {} {}", command, compiler_identity(command[0]),
                                      environment("CPATH"), environment("CPLUS_INCLUDE_PATH"));
  const fs::path rule = cache_entry("library", key, ".d");
  const auto library_for = [&](const fs::path& from_rule) {
    dependencies_ = dependencies_in(codegen::read_file(from_rule));
    std::string state = key;
    for (const fs::path& file : dependencies_) state += file_identity(file);
    return cache_entry("library", state, ".so");
  };
  const auto load = [&](const fs::path& library) {
    handle_ = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) {
      throw Error("cannot load {}: {}\n  delete that file", what,
                  dlerror());  // NOLINT(concurrency-mt-unsafe)
    }
  };
  if (const fs::path known = fs::exists(rule) ? library_for(rule) : ""; fs::exists(known)) {
    load(known);
    return;
  }

  const codegen::Draft new_rule(rule);
  const codegen::Draft new_library(cache_entry("library", key, ".so"));
  const auto start = std::chrono::system_clock::now();
  command.insert(command.end(), {"-o", new_library.path, "-MD", "-MT", "library", "-MF", new_rule.path});
  if (shows_progress()) command.emplace_back("-fdiagnostics-color");  // It cannot see the terminal itself.
  if (!run_program(command, "compiling " + what)) throw Error("{} does not compile", what);
  const fs::path library = library_for(new_rule.path);
  load(new_library.path);

  // A file that was saved while the compiler ran may not be what it read.
  const auto changed = [&](const fs::path& file) {
    const auto saved = last_change(file);
    return !saved || (saved > start && saved <= std::chrono::system_clock::now());
  };
  if (std::ranges::any_of(dependencies_, changed)) return;
  new_library.commit(library);
  new_rule.commit(rule);
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw std::logic_error(fmt::format("a compiled library lacks {}", name));
  return address;
}

}  // namespace tenon::cli
