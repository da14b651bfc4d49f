#pragma once

#include <cstddef>
#include <filesystem>

namespace tenon::host {

/// Large pages, where the system grants them, are quicker to read. Small ones suit memory that is mostly
/// unused.
enum class Pages : bool { small, large };

/// Memory straight from the operating system. Pages that are never
/// touched cost nothing. Failures throw std::system_error.
class Mapping {
 public:
  /// Zeros, to read and write.
  explicit Mapping(std::size_t bytes, Pages pages = Pages::large);
  /// A whole file, read-only and shared with other processes that map it.
  explicit Mapping(const std::filesystem::path& file);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  void map(int protection, int flags, int descriptor, Pages pages);

  std::size_t size_ = 0;
  void* data_ = nullptr;
  void* reserved_ = nullptr;
};

}  // namespace tenon::host
