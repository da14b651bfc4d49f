// What a sequence's state holds, as the generator describes it to the runtime.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/layout.h"

namespace tenon::layout {

inline constexpr int kMaxTokenAxes = 10;

/// How far a sequence has come. A saved state holds these bytes too.
struct Progress {
  std::int64_t position;  ///< Tokens fed so far.
  std::int64_t earliest;  ///< Rings have overwritten what a step from an earlier position but 0 would read.
  std::int32_t encoded;
  std::int32_t lengths[kMaxTokenAxes];  ///< Of the token axes that were encoded.
  std::int32_t reserved;
};

struct alignas(kLineBytes) StateHeader : Progress {
  std::uint64_t identity;
  std::uint64_t revision;  ///< Differs after every change.

  // A branch reads what was encoded, and the blocks that end at or before `shared`, from its trunk.
  std::int64_t shared;
  std::uint64_t trunk_revision;
  StateHeader* trunk;
};

/// One row of a step.
struct Token {
  std::int64_t position;
  StateHeader* state;
  std::int32_t source;  ///< Its row in the caller's inputs.
  bool newest;          ///< Whether it is its sequence's last in this pass.
};

/// Scratch for the tokens of a pass. It is the same on every target.
constexpr std::size_t token_table_bytes(int chunk) {
  static_assert(sizeof(Token) <= 24);
  return whole_lines(std::size_t{24} * chunk);
}

/// The limits of a decoder's streamed axis.
struct Stream {
  int chunk;
  int context;     ///< 0 has no end.
  int first_wrap;  ///< The length at which some ring first overwrites a token; 0 if none ever does.
  int rewind;      ///< Tokens that can be taken back from then on.

  [[nodiscard]] constexpr std::int64_t earliest(const Progress& progress) const {
    const bool wrapped = first_wrap != 0 && progress.position >= first_wrap;
    return wrapped ? larger(progress.earliest, progress.position - rewind) : progress.earliest;
  }
};

/// A ring of rows, or a cache if that has heads, once for each pass of its loop.
struct Region {
  std::size_t offset;
  std::size_t stride;
  int passes;
  bool encoded = false;
  int axis = -1;   ///< Whose length an encoded region has. Without one, it has a single row.
  int window = 0;  ///< Tokens that a step reads, its own included; 0 for all.
  int limit = 0;   ///< It holds only the first so many tokens; 0 for all.
  int row_bytes = 0;
  int row_slots = 0;
  Cache cache{};
};

}  // namespace tenon::layout
