#include "cli/cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <system_error>

#include "cli/environment.h"
#include "codegen/hash.h"

namespace tenon::cli {
namespace {

constexpr std::string_view kKinds[] = {"chat", "hub", "library", "source", "weights"};
constexpr std::string_view kExtensions[] = {"",      ".ci",    ".complete", ".cpp", ".d",
                                            ".json", ".label", ".o",        ".so",  ".weights"};
constexpr std::size_t kHashDigits = 16;

bool is_among(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

/// A folder that is missing is made, and is private from its first moment.
struct stat make_folder(const fs::path& folder) {
  struct stat status{};
  std::error_code failure;
  fs::create_directories(folder.parent_path(), failure);
  if (!failure &&
      ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) || stat(folder.c_str(), &status) != 0)) {
    failure.assign(errno, std::generic_category());
  }
  if (failure) {
    throw Error("cannot make the cache folder {}: {}\n  set TENON_CACHE to a folder of your own",
                folder.string(), failure.message());
  }
  return status;
}

/// The cache holds code that this command loads, and weights that may be private. Its root may be a shared
/// folder, as long as strangers cannot swap what is in it.
fs::path private_folder(std::string_view kind) {
  const auto require = [](bool holds, const fs::path& folder, std::string_view fault) {
    if (holds) return;
    throw Error("the cache folder {} {}, and code is loaded from it\n  set TENON_CACHE to a new folder",
                folder.string(), fault);
  };
  const fs::path folder = cache_root() / kind;
  const fs::path root = folder.parent_path();
  const struct stat outer = make_folder(root);
  require(outer.st_uid == geteuid() || outer.st_uid == 0, root, "belongs to another user");
  require((outer.st_mode & (S_IWOTH | S_ISVTX)) != S_IWOTH, root, "can be changed by every user");
  const struct stat inner = make_folder(folder);
  require(inner.st_uid == geteuid(), folder, "belongs to another user");
  require((inner.st_mode & (S_IRWXG | S_IRWXO)) == 0, folder, "is open to other users");
  return folder;
}

fs::path label_file(fs::path entry) { return entry.replace_extension(".label"); }

/// The name that a draft will get, or the file's own. A compiler names its call graph after a draft.
fs::path finished_name(const fs::path& file) {
  const bool is_draft =
      file.extension() == ".part" || (file.extension() == ".ci" && file.stem().has_extension());
  return is_draft ? file.stem().stem() : file.filename();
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
  if (!is_among(kKinds, kind) || !is_among(kExtensions, extension)) {
    throw std::logic_error(fmt::format("clearing the cache would miss {}/*{}", kind, extension));
  }
  return private_folder(kind) / fmt::format("{:0{}x}{}", codegen::stable_hash(key), kHashDigits, extension);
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
  const fs::path name = finished_name(path);
  const std::string hash = name.stem();
  return hash.size() == kHashDigits && hash.find_first_not_of("0123456789abcdef") == std::string::npos &&
         is_among(kExtensions, name.extension().string());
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

}  // namespace tenon::cli
