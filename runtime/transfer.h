// Moves a sequence from one state to another, and to and from bytes that can be stored.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/call.h"
#include "runtime/image.h"
#include "runtime/regions.h"
#include "runtime/state_layout.h"

namespace tenon::rt::inline HWY_NAMESPACE {

/// All that a decoder's state holds.
struct StateMap {
  std::uint64_t contents;  ///< A hash of what the regions hold, whatever the sizes of their rings.
  Stream stream;
  const Region* first;
  int count;

  [[nodiscard]] const Region* begin() const { return first; }
  [[nodiscard]] const Region* end() const { return first + count; }
};

/// Starts a saved state. The regions' live tokens follow, and zeros up to a whole line.
struct SavedHeader {
  static constexpr std::uint64_t kMagic = 0x5145534e4f4e4554;  // "TENONSEQ"
  static constexpr std::uint64_t kVersion = 1;

  std::uint64_t magic = kMagic;
  std::uint64_t version = kVersion;
  std::uint64_t layout = 0;   ///< Of the weight image,
  std::uint64_t weights = 0;  ///< and its checksum.
  std::uint64_t contents = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;  ///< Of all after the first line.
  std::uint64_t reserved = 0;
  Progress progress{};
};
static_assert(sizeof(SavedHeader) == std::size_t{2} * kLineBytes);

class Transfer : public Call {
 public:
  Transfer(const tenon_instance* instance, const tenon_needs& needs, const StateMap& map)
      : Call(instance, needs), map_(map) {}

  /// `rewind` for straight-line code.
  tenon_status rewind_and_clear(std::int64_t to) {
    const Positions undone{to, position()};
    if (rewind(to) == TENON_OK) clear_rows(undone);
    return status();
  }

  /// Becomes a copy of `from`, whose first `common` tokens this state has already.
  tenon_status fork(const void* from, std::int64_t common) {
    const auto* source = static_cast<const StateHeader*>(from);
    require_usable(source);
    require(common >= 0, TENON_BAD_COUNT);
    if (common > 0) require_initialised(state());
    if (ok() && source->trunk == nullptr) require_whole_memory();
    if (ok() && common > 0) require(common <= smaller(state()->position, source->position), TENON_BAD_COUNT);
    if (!ok() || source == state()) return status();

    Progress progress = *source;
    const bool rejoins = source->trunk == state();
    // What this state has counts only if it lies where the source's does, and no ring has lost it.
    const bool keeps = common > 0 && common >= state()->earliest && source->trunk == state()->trunk &&
                       source->shared == state()->shared;
    if (keeps) progress.earliest = larger(progress.earliest, state()->earliest);
    clear_rows(keeps ? Positions{common, state()->position} : kAllTokens);
    copy_own_tokens(*source, *source, keeps ? common : 0);
    become(progress, rejoins ? nullptr : source->trunk, rejoins ? 0 : source->shared);
    return TENON_OK;
  }

  /// Goes on from where `from` stands, reading its tokens in place.
  tenon_status branch(void* from) {
    auto* trunk = static_cast<StateHeader*>(from);
    require_usable(trunk);
    require(trunk != state(), TENON_REPEATED_STATE);
    if (!ok()) return status();
    if (trunk->trunk != nullptr) return fork(from, 0);
    Progress progress = *trunk;
    progress.earliest = progress.position;
    become(progress, trunk, progress.position);
    clear_rows(kAllTokens);
    copy_own_tokens(*trunk, *state(), 0);
    return TENON_OK;
  }

  /// 0 if the state cannot be saved.
  std::size_t saved_bytes() {
    require_usable(state());
    return ok() ? static_cast<std::size_t>(bytes_of(*state())) : 0;
  }

  tenon_status save(void* memory, std::size_t room) {
    const std::size_t bytes = saved_bytes();
    require_pointer(memory);
    require(room >= bytes, TENON_SHORT_MEMORY);
    if (!ok()) return status();
    auto* start = static_cast<std::uint8_t*>(memory);
    std::uint8_t* to = start + sizeof(SavedHeader);
    for (const Region& region : map_) {
      const std::int64_t own = first_own_token(region, *state());
      for_strands(region, saved_tokens(region, *state()), [&](const Strand& strand, std::int64_t position) {
        const std::uint8_t* holder = bytes_at(position < own ? state()->trunk : state());
        strand.copy(to, strand.bytes, holder + strand.offset, strand.stride);
        to += strand.packed_bytes();
      });
    }
    __builtin_memset(to, 0, start + bytes - to);
    SavedHeader header = own_header();
    header.bytes = bytes;
    header.progress = *state();
    write(start, header);
    header.checksum = checksum_of(start, bytes);
    write(start, header);
    return TENON_OK;
  }

  tenon_status restore(const void* memory, std::size_t bytes) {
    require_whole_memory();
    require_pointer(memory);
    require(bytes >= sizeof(SavedHeader), TENON_NOT_A_STATE);
    if (!ok()) return status();
    const auto* from = static_cast<const std::uint8_t*>(memory);
    const auto header = read<SavedHeader>(from);
    require_fit(header, from, bytes);
    if (!ok()) return status();

    from += sizeof(SavedHeader);
    clear_rows(kAllTokens);
    for (const Region& region : map_) {
      for_strands(region, saved_tokens(region, header.progress), [&](const Strand& strand, std::int64_t) {
        strand.copy(bytes_at(state()) + strand.offset, strand.stride, from, strand.bytes);
        from += strand.packed_bytes();
      });
    }
    become(header.progress, nullptr, 0);
    state()->earliest = map_.stream.earliest(header.progress);
    return TENON_OK;
  }

 private:
  static constexpr Positions kAllTokens{0, INT64_MAX};

  static Positions saved_tokens(const Region& region, const Progress& progress) {
    return in_whole_words(region, live_tokens(region, progress));
  }

  static std::uint64_t checksum_of(const std::uint8_t* saved, std::size_t bytes) {
    Checksum checksum;
    checksum.add(saved + kLineBytes, bytes - kLineBytes);
    return checksum.value();
  }

  [[nodiscard]] SavedHeader own_header() const {
    return {.layout = image().layout, .weights = image().checksum, .contents = map_.contents};
  }

  [[nodiscard]] std::uint64_t bytes_of(const Progress& progress) const {
    std::uint64_t bytes = sizeof(SavedHeader);
    for (const Region& region : map_) {
      const Positions tokens = saved_tokens(region, progress);
      bytes += static_cast<std::uint64_t>(tokens.end - tokens.begin) * packed_token_bytes(region);
    }
    return (bytes + kLineBytes - 1) & ~std::uint64_t{kLineBytes - 1};
  }

  /// A checksum is no proof against a forged file, so every number is checked too.
  void require_fit(const SavedHeader& header, const std::uint8_t* saved, std::size_t bytes) {
    const SavedHeader own = own_header();
    const Progress& progress = header.progress;
    require(header.magic == own.magic, TENON_NOT_A_STATE);
    require(header.version == own.version, TENON_STATE_VERSION);
    require(header.layout == own.layout && header.weights == own.weights && header.contents == own.contents,
            TENON_OTHER_STATE);
    require(progress.earliest >= 0 && progress.earliest <= progress.position &&
                progress.position <= INT64_MAX / 2 && (progress.encoded == 0 || progress.encoded == 1),
            TENON_DAMAGED_STATE);
    for (const Region& region : map_) {
      const Positions tokens = ok() ? live_tokens(region, progress) : Positions{};
      require(tokens.end >= tokens.begin && tokens.end - tokens.begin <= INT32_MAX, TENON_DAMAGED_STATE);
      if (region.axis < 0) continue;
      require(tokens.end >= progress.encoded && tokens.end <= region.cache.slots(), TENON_DAMAGED_STATE);
    }
    if (ok()) require(header.bytes <= bytes && header.bytes == bytes_of(progress), TENON_DAMAGED_STATE);
    if (ok()) require(header.checksum == checksum_of(saved, header.bytes), TENON_DAMAGED_STATE);
    require(map_.stream.context == 0 || progress.position <= map_.stream.context, TENON_CONTEXT_FULL);
  }

  /// Copies from `source` the tokens from `common` on that a state like `result` holds itself.
  void copy_own_tokens(const StateHeader& source, const StateHeader& result, std::int64_t common) const {
    const auto* from = reinterpret_cast<const std::uint8_t*>(&source);
    for (const Region& region : map_) {
      if (common > 0 && region.encoded) continue;
      const Positions live = live_tokens(region, result);
      const std::int64_t first = larger(larger(live.begin, common), first_own_token(region, result));
      for_strands(region, in_whole_words(region, {first, live.end}), [&](const Strand& strand, std::int64_t) {
        strand.copy(bytes_at(state()) + strand.offset, strand.stride, from + strand.offset, strand.stride);
      });
    }
  }

  /// Straight-line attention reads every slot of a ring of rows, so those without a token must be finite.
  void clear_rows(Positions tokens) const {
    for (const Region& region : map_) {
      if (region.encoded || region.row_slots == 0) continue;
      const Positions once_round{tokens.begin, smaller(tokens.end, tokens.begin + region.row_slots)};
      for_strands(region, once_round, [&](const Strand& strand, std::int64_t) {
        __builtin_memset(bytes_at(state()) + strand.offset, 0, strand.bytes);
      });
    }
  }

  StateMap map_;
};

}  // namespace tenon::rt::inline HWY_NAMESPACE
