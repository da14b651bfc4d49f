#include "cli/toolchain.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <set>

#include "cli/cache.h"
#include "cli/environment.h"
#include "cli/installation.h"
#include "cli/process.h"
#include "cli/shared_headers.h"

namespace tenon::cli {
namespace {

constexpr const char* kInstalledIncludes = "third_party";

/// An installed command has its files in share/tenon, wherever the whole was moved.
std::optional<fs::path> installed_root() {
  const fs::path root = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/tenon";
  return fs::exists(root / "dsl") ? std::optional(root) : std::nullopt;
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

}  // namespace

fs::path tenon_root() { return installed_root().value_or(kRoot); }

void require_fresh_command() {
  const fs::path root = tenon_root();
  for (const auto& [name, bytes] : kSharedHeaders) {
    if (codegen::read_file(root / name) == std::string(bytes.begin(), bytes.end())) continue;
    throw Error("{} has changed since this command was built\n  build Tenon again", (root / name).string());
  }
}

std::vector<fs::path> dependency_includes() {
  if (installed_root()) return {tenon_root() / kInstalledIncludes};
  return {kDependencyIncludes.begin(), kDependencyIncludes.end()};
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

fs::path find_compiler() {
  const std::string name = environment("TENON_CXX").empty() ? kDefaultCompiler : environment("TENON_CXX");
  if (const std::optional<fs::path> compiler = find_program(name)) return *compiler;
  throw Error("there is no compiler {}\n  name g++ 16, clang 22 or a later one in TENON_CXX", name);
}

// A wrapper such as ccache runs the next program of its name on the PATH.
std::string compiler_identity(const fs::path& compiler) {
  std::set<std::string> identities{file_identity(compiler)};
  for (const fs::path& namesake : on_the_path(compiler.filename()))
    identities.insert(file_identity(namesake));
  return fmt::to_string(fmt::join(identities, " "));
}

}  // namespace tenon::cli
