// Reading and writing files, with errors that name them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace tenon::codegen {

namespace fs = std::filesystem;

/// Changes whenever the file does. Unlike a hash of a checkpoint, it costs nothing.
std::string file_identity(const fs::path& file);

/// A file that any thread can read from, at any offset.
class InputFile {
 public:
  explicit InputFile(fs::path path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Of the file that was opened, which another may have replaced since.
  [[nodiscard]] const std::string& identity() const { return identity_; }
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  [[nodiscard]] std::string text(std::uint64_t offset, std::size_t bytes) const;

 private:
  fs::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
  std::string identity_;
};

/// A name to write under before a file moves into place. Whatever is left there is removed.
struct Draft {
  explicit Draft(const fs::path& beside);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// Moves the file into place once it is on the disk, so that even a power cut leaves one whole version.
  void commit(const fs::path& destination) const;

  fs::path path;
};

/// A file that appears under its name only when it is whole. Until `commit`, an earlier one stays as it was.
/// A link is followed, and permissions are kept. Only a regular file is ever replaced.
class OutputFile {
 public:
  explicit OutputFile(fs::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  void commit();

 private:
  fs::path path_;
  Draft draft_;
  int descriptor_;
};

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view text);

/// Throws if the file is what a clone without Git LFS leaves in its place.
void refuse_lfs_pointer(const InputFile& file);

}  // namespace tenon::codegen
