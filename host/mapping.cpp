#include "host/mapping.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>

namespace tenon::host {
namespace {

constexpr std::size_t kLargePage = std::size_t{2} << 20;

[[noreturn]] void fail(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), "cannot " + action);
}

}  // namespace

Mapping::Mapping(std::size_t bytes, Pages pages) : size_(bytes) {
  map(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, pages);
}

Mapping::Mapping(const std::filesystem::path& file) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rbe"), std::fclose);
  struct stat status{};
  if (!stream || fstat(fileno(stream.get()), &status) != 0) fail("open " + file.string());
  size_ = status.st_size;
  map(PROT_READ, MAP_SHARED, fileno(stream.get()), Pages::large);
}

Mapping::~Mapping() { munmap(reserved_, size_ + kLargePage); }

// Large pages need an aligned start, so a larger range is reserved first.
void Mapping::map(int protection, int flags, int descriptor, Pages pages) {
  const std::string action = "map " + std::to_string(size_) + " bytes";
  std::size_t room = size_ + kLargePage;
  reserved_ = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved_ == MAP_FAILED) fail(action);
  data_ = reserved_;
  std::align(kLargePage, size_, data_, room);
  if (size_ > 0 && mmap(data_, size_, protection, flags | MAP_FIXED, descriptor, 0) == MAP_FAILED) {
    munmap(reserved_, size_ + kLargePage);
    fail(action);
  }
  madvise(data_, size_,
          pages == Pages::large ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);  // Only advice: either works.
}

}  // namespace tenon::host
