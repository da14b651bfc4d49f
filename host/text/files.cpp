#include "host/text/files.h"

#include <cstdint>
#include <system_error>

#include "host/error.h"
#include "host/mapping.h"

namespace tenon::host::text {
namespace {

/// The largest tokenizers have a third of this.
constexpr std::uintmax_t kMaxFileBytes = 100'000'000;

}  // namespace

bool file_exists(const std::filesystem::path& file) {
  std::error_code unreadable;
  return std::filesystem::exists(std::filesystem::symlink_status(file, unreadable));
}

std::string read_file(const std::filesystem::path& file) try {
  if (!std::filesystem::is_regular_file(file) && std::filesystem::exists(file)) {
    throw Error(file.string() + " is not a regular file");
  }
  if (const std::uintmax_t size = std::filesystem::file_size(file); size > kMaxFileBytes) {
    throw Error(file.string() + " has " + std::to_string(size) + " bytes, and the most is " +
                std::to_string(kMaxFileBytes));
  }
  const Mapping mapping(file);
  std::string bytes(static_cast<const char*>(mapping.data()), mapping.size());
  if (bytes.starts_with("version https://git-lfs")) {
    throw Error(file.string() +
                " is a Git LFS pointer, not the file itself\n  run `git lfs pull` in that folder");
  }
  return bytes;
} catch (const std::system_error& error) {
  throw Error("cannot read " + file.string() + ": " + error.code().message());
}

}  // namespace tenon::host::text
