#include "cli/toolchain.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "cli/cache.h"
#include "cli/installation.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "cli/shared_headers.h"

namespace tenon::cli {
namespace {

constexpr const char* kInstalledIncludes = "third_party";

/// An installed command has its files in share/tenon, wherever the whole was moved.
std::optional<fs::path> installed_root() {
  const fs::path root = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/tenon";
  return fs::exists(root / "dsl") ? std::optional(root) : std::nullopt;
}

std::vector<fs::path> dependency_includes() {
  if (installed_root()) return {tenon_root() / kInstalledIncludes};
  return {kDependencyIncludes.begin(), kDependencyIncludes.end()};
}

std::vector<fs::path> on_the_path(const fs::path& name) {
  std::vector<fs::path> programs;
  const std::string folders = environment("PATH") + ':';
  for (std::size_t begin = 0; begin < folders.size(); begin = folders.find(':', begin) + 1) {
    const fs::path candidate = folders.substr(begin, folders.find(':', begin) - begin) / name;
    if (access(candidate.c_str(), X_OK) == 0) programs.push_back(candidate);
  }
  return programs;
}

/// A wrapper such as ccache runs the next program of its name on the PATH.
std::string compiler_identity(const fs::path& compiler) {
  std::set<std::string> identities{file_identity(compiler)};
  for (const fs::path& namesake : on_the_path(compiler.filename()))
    identities.insert(file_identity(namesake));
  return fmt::to_string(fmt::join(identities, " "));
}

fs::path find_compiler() {
  const std::string name = environment("TENON_CXX").empty() ? kDefaultCompiler : environment("TENON_CXX");
  if (const std::optional<fs::path> compiler = find_program(name)) return *compiler;
  throw Error("there is no compiler {}\n  name g++ 12, clang 19 or a later one in TENON_CXX", name);
}

std::vector<fs::path> parse_rule(std::string_view rule) {
  std::vector<fs::path> files;
  std::string word;
  for (std::size_t place = rule.find(':') + 1; place < rule.size(); ++place) {
    const std::string_view rest = rule.substr(place);
    const std::size_t slashes = std::min(rest.find_first_not_of('\\'), rest.size() - 1);
    if (slashes % 2 == 1 && (rest[slashes] == ' ' || rest[slashes] == '\t')) {
      word.append(slashes / 2, '\\') += rest[slashes];  // Backslashes are doubled only before a blank.
      place += slashes;
    } else if (rest.starts_with("\\#") || rest.starts_with("$$")) {
      word += rule[++place];
    } else if (!rest.starts_with(' ') && !rest.starts_with('\n') && !rest.starts_with("\\\n")) {
      word += rest[0];
    } else if (!word.empty()) {
      files.emplace_back(std::exchange(word, ""));
    }
  }
  return files;
}

/// Unlike the time of the last write, `cp -p` and rsync cannot set it back.
std::optional<std::chrono::system_clock::time_point> last_change(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return std::nullopt;
  return std::chrono::system_clock::from_time_t(status.st_ctim.tv_sec) +
         std::chrono::nanoseconds(status.st_ctim.tv_nsec);
}

}  // namespace

fs::path tenon_root() { return installed_root().value_or(kRoot); }

void require_fresh_command() {
  const fs::path root = tenon_root();
  for (const auto& [name, text] : kSharedHeaders) {
    if (codegen::read_file(root / name) == text) continue;
    throw Error("{} has changed since this command was built\n  build Tenon again", (root / name).string());
  }
}

fs::path highway_folder() { return installed_root() ? tenon_root() / kInstalledIncludes : kHighwayFolder; }

fs::path highway_licence() {
  fs::path licence = installed_root() ? highway_folder() / "hwy/LICENSE" : kHighwayLicence;
  if (fs::exists(licence)) return licence;
  throw Error(
      "Highway's licence, which must go with its headers, was not found when Tenon was built\n"
      "  configure Tenon with -DTENON_HIGHWAY_LICENSE=FILE");
}

std::optional<fs::path> find_program(const fs::path& name) {
  if (name.has_parent_path()) return access(name.c_str(), X_OK) == 0 ? std::optional(name) : std::nullopt;
  const std::vector<fs::path> programs = on_the_path(name);
  return programs.empty() ? std::nullopt : std::optional(programs[0]);
}

Library::Library(const fs::path& source, const std::vector<std::string>& flags, const std::string& what) {
  std::vector<std::string> command{find_compiler(), "-std=c++20", "-shared", "-fPIC", "-I", tenon_root()};
  for (const fs::path& folder : dependency_includes()) command.insert(command.end(), {"-isystem", folder});
  command.insert(command.end(), flags.begin(), flags.end());
  command.push_back(source);

  // What a source includes is known only from an earlier run, and the result is keyed by those files' state.
  const std::string key = fmt::format("{} {} {} {}", command, compiler_identity(command[0]),
                                      environment("CPATH"), environment("CPLUS_INCLUDE_PATH"));
  const fs::path rule = cache_entry("library", key, ".d");
  const auto library_for = [&](const fs::path& from_rule) {
    dependencies_ = parse_rule(codegen::read_file(from_rule));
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

std::string dependency_rule(const fs::path& target, const std::vector<fs::path>& dependencies) {
  const auto escaped = [](const fs::path& file) {
    std::string text;
    for (const char letter : fs::absolute(file).string()) {
      if (letter == ' ' || letter == '#' || letter == '$') text += letter == '$' ? '$' : '\\';
      text += letter;
    }
    return text;
  };
  std::string rule = escaped(target) + ":";
  for (const fs::path& file : dependencies) rule += " \\\n  " + escaped(file);
  return rule + "\n";
}

}  // namespace tenon::cli
