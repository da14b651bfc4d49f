#include "cli/cache.h"

#include <sys/stat.h>

#include <cstdlib>

#include "codegen/hash.h"

namespace tenon::cli {
namespace {

fs::path cache_folder(std::string_view kind) {
  const std::string chosen = environment("TENON_CACHE");
  const fs::path folder =
      fs::absolute(chosen.empty() ? user_cache_folder() / "tenon" : fs::path(chosen)) / kind;
  // It holds code that this command loads, and weights that may be private.
  if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
  return folder;
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets a variable.
  return value == nullptr ? "" : value;
}

fs::path user_cache_folder() {
  if (!environment("XDG_CACHE_HOME").empty()) return environment("XDG_CACHE_HOME");
  if (environment("HOME").empty()) {
    throw Error("there is no folder for the cache, since HOME is not set\n  set TENON_CACHE");
  }
  return fs::path(environment("HOME")) / ".cache";
}

fs::path cache_entry(std::string_view kind, std::string_view key, std::string_view extension) {
  return cache_folder(kind) / fmt::format("{:016x}{}", codegen::stable_hash(key), extension);
}

fs::path cached_text(std::string_view text, std::string_view extension) {
  const fs::path path = cache_entry("source", text, extension);
  if (!fs::exists(path)) codegen::write_file(path, text);
  return path;
}

std::string file_identity(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "absent";
  return fmt::format("{}:{}:{}:{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace tenon::cli
