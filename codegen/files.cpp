#include "codegen/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

constexpr int kDraftLetters = 50;  // A name has 255 bytes at most, and a letter 4.

[[noreturn]] void fail(std::string_view action, const fs::path& path, int code = errno) {
  throw Error("cannot {} {}: {}", action, path.string(), std::generic_category().message(code));
}

std::string identity_of(const struct stat& status) {
  return fmt::format("{}:{}:{}:{}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

/// The file that writing to `path` means. A rename would replace a link, a pipe or a device itself.
fs::path destination_of(fs::path path) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (!fs::status_known(status)) fail("write", path, failure.value());
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    throw Error("{} is not a regular file\n  name a file to write", path.string());
  }
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    if (!fs::equivalent(path, stream, failure)) continue;
    throw Error("{} is where this command prints\n  name another file to write", path.string());
  }
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

}  // namespace

std::string file_identity(const fs::path& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 ? identity_of(status) : "absent";
}

// Without O_NONBLOCK, opening a pipe by mistake would wait for ever.
InputFile::InputFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("open", path_);
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw Error("{} is not a regular file", path_.string());
  }
  size_ = status.st_size;
  identity_ = identity_of(status);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail("read", path_);
    if (count == 0) throw Error("{} ends early, at byte {}", path_.string(), offset);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

std::string InputFile::text(std::uint64_t offset, std::size_t bytes) const {
  std::string result(bytes, '\0');
  read(offset, std::as_writable_bytes(std::span(result)));
  return result;
}

// A process id would not do: containers that share a folder have the same ones.
Draft::Draft(const fs::path& beside)
    : path(beside.parent_path() / fmt::format("{:.{}}.{}.part", beside.filename().string(), kDraftLetters,
                                              std::random_device()())) {}

Draft::~Draft() { unlink(path.c_str()); }

void Draft::commit(const fs::path& destination) const {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("write", destination);
  const int failure = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  if (failure != 0 && failure != EINVAL) fail("write", destination, failure);  // Not every file system can.
  if (rename(path.c_str(), destination.c_str()) != 0) fail("write", destination);
}

OutputFile::OutputFile(fs::path path)
    : path_(destination_of(std::move(path))),
      draft_(path_),
      descriptor_(open(draft_.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail("write", path_);
  if (struct stat earlier{}; stat(path_.c_str(), &earlier) == 0)
    fchmod(descriptor_, earlier.st_mode & ACCESSPERMS);
}

OutputFile::~OutputFile() { close(descriptor_); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file.
void OutputFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) fail("write", path_);
    // The disk starts now, so that little is left for `commit` to wait for.
    sync_file_range(descriptor_, static_cast<off_t>(offset), count, SYNC_FILE_RANGE_WRITE);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file.
void OutputFile::commit() { draft_.commit(path_); }

std::string read_file(const fs::path& path) {
  const InputFile file(path);
  return file.text(0, file.size());
}

void write_file(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(0, std::as_bytes(std::span(text)));
  file.commit();
}

void refuse_lfs_pointer(const InputFile& file) {
  constexpr std::string_view kStart = "version https://git-lfs";
  if (file.size() < kStart.size() || file.text(0, kStart.size()) != kStart) return;
  throw Error("{} is a Git LFS pointer ({} bytes), not the file itself\n  run `git lfs pull` in that folder",
              file.path().string(), file.size());
}

}  // namespace tenon::codegen
