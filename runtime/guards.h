// For a model that was generated with guards: AddressSanitizer then reports each access to scratch outside
// the buffers that are live. Without that sanitizer, none of this does anything.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "runtime/highway.h"
#include "runtime/pass.h"

#if HWY_IS_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) (static_cast<void>(address), static_cast<void>(bytes))
#define ASAN_UNPOISON_MEMORY_REGION ASAN_POISON_MEMORY_REGION
#endif

namespace tenon::rt::inline HWY_NAMESPACE {

class Guards {
 public:
  struct Span {
    std::size_t offset;
    std::size_t bytes;
  };

  /// Buffers lie in the first `buffer_bytes` of the scratch.
  Guards(const Pass& pass, std::size_t buffer_bytes) : pass_(pass), buffer_bytes_(buffer_bytes) {}
  Guards(const Guards&) = delete;
  Guards& operator=(const Guards&) = delete;
  ~Guards() { open_only({{0, buffer_bytes_}}, {{0, pass_.thread_scratch_bytes}}); }

  void open_only(std::initializer_list<Span> shared, std::initializer_list<Span> of_each_thread) const {
    open_only(pass_.scratch, buffer_bytes_, shared);
    for (int thread = 0; thread < pass_.thread_count(); ++thread) {
      open_only(pass_.thread_scratch + (thread * pass_.thread_scratch_bytes), pass_.thread_scratch_bytes,
                of_each_thread);
    }
  }

 private:
  static void open_only(const std::uint8_t* area, std::size_t bytes, std::initializer_list<Span> spans) {
    ASAN_POISON_MEMORY_REGION(area, bytes);
    for (const Span& span : spans) ASAN_UNPOISON_MEMORY_REGION(area + span.offset, span.bytes);
  }

  const Pass& pass_;
  std::size_t buffer_bytes_;
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
