#include "cli/cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "codegen/hash.h"

namespace tenon::cli {
namespace {

constexpr std::string_view kKinds[] = {"chat", "hub", "library", "source", "weights"};
constexpr std::size_t kHashDigits = 16;

fs::path cache_folder(std::string_view kind) {
  if (std::ranges::find(kKinds, kind) == std::end(kKinds)) {
    throw std::logic_error(fmt::format("the cache has no kind {}", kind));
  }
  const fs::path folder = cache_root() / kind;
  // It holds code that this command loads, and weights that may be private.
  if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
  return folder;
}

fs::path label_file(fs::path entry) { return entry.replace_extension(".label"); }

/// The name that a draft will get, or the file's own.
fs::path finished_name(const fs::path& file) {
  return file.extension() == ".part" ? file.stem().stem() : file.filename();
}

/// Links are left out, since the cache makes none.
std::vector<fs::path> entries_of(const fs::path& folder, fs::file_type type) {
  std::vector<fs::path> entries;
  if (!fs::is_directory(folder)) return entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.symlink_status().type() == type) entries.push_back(entry);
  }
  return entries;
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

fs::path cache_root() {
  const std::string chosen = environment("TENON_CACHE");
  return fs::absolute(chosen.empty() ? user_cache_folder() / "tenon" : fs::path(chosen));
}

fs::path cache_entry(std::string_view kind, std::string_view key, std::string_view extension) {
  return cache_folder(kind) / fmt::format("{:0{}x}{}", codegen::stable_hash(key), kHashDigits, extension);
}

fs::path cached_text(std::string_view text, std::string_view extension) {
  const fs::path path = cache_entry("source", text, extension);
  if (!fs::exists(path)) codegen::write_file(path, text);
  return path;
}

void write_label(const fs::path& entry, std::string_view label) {
  codegen::write_file(label_file(entry), label);
}

std::string label_of(const fs::path& entry) {
  return fs::exists(label_file(entry)) ? codegen::read_file(label_file(entry)) : entry.filename().string();
}

bool is_cache_name(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {"",      ".complete", ".cpp", ".d",
                                              ".json", ".label",    ".so",  ".weights"};
  const fs::path name = finished_name(path);
  const std::string hash = name.stem();
  return hash.size() == kHashDigits && hash.find_first_not_of("0123456789abcdef") == std::string::npos &&
         std::ranges::find(kExtensions, name.extension().string()) != std::end(kExtensions);
}

std::vector<fs::path> cache_files() {
  std::vector<fs::path> files;
  for (const std::string_view kind : kKinds) {
    for (const fs::path& file : entries_of(cache_root() / kind, fs::file_type::regular)) {
      if (is_cache_name(file) && file.has_extension()) files.push_back(file);
    }
  }
  for (const fs::path& folder : entries_of(cache_root() / "source", fs::file_type::directory)) {
    for (const fs::path& file : entries_of(folder, fs::file_type::regular)) {
      const fs::path name = finished_name(file);
      if (is_cache_name(folder) && (name == "model.h" || name == "model.cpp")) files.push_back(file);
    }
  }
  return files;
}

std::string file_identity(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "absent";
  return fmt::format("{}:{}:{}:{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace tenon::cli
