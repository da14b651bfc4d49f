// The flat value that a declaration evaluates to. It is all that the generator knows of the language.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <string_view>

#include "dsl/rule.h"

namespace tenon {

enum class Precision : std::uint8_t { exact, bf16, int8, int4 };

/// A few token ids.
struct TokenSet {
  constexpr TokenSet() = default;

  // NOLINTBEGIN(google-explicit-constructor): it is written as a list in braces.
  template <std::integral... Ids>
    requires(sizeof...(Ids) <= 8)
  constexpr TokenSet(Ids... tokens) : ids{static_cast<int>(tokens)...}, count(sizeof...(Ids)) {}

  template <std::integral... Ids>
    requires(sizeof...(Ids) > 8)
  // clang-format off
  TENON_RULE("`eos` and `suppress` hold at most 8 ids each")
  constexpr TokenSet(Ids...) {}
  // clang-format on
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] constexpr std::span<const int> span() const { return {ids.data(), count}; }

  std::array<int, 8> ids{};
  std::size_t count = 0;
};

/// What a declaration says about its own use. The command's flags override `precision`, `chunk` and `taps`.
struct Settings {
  Precision precision = Precision::exact;
  int chunk = 0;           ///< Tokens that one pass takes at most; 0 lets the generator choose.
  bool taps = false;       ///< Whether generated code reports its taps.
  int start = 0;           ///< The token that an encoder-decoder's output starts from.
  TokenSet eos{};          ///< Tokens that end generation.
  TokenSet suppress{};     ///< Tokens that generation never picks.
  const char* words = "";  ///< A tiny vocabulary, spelled out and separated by spaces.
};

namespace ir {

inline constexpr int kNone = -1;
inline constexpr int kMaxRank = 4;

struct Axis {
  std::string_view name;
  int extent = 0;
  friend constexpr bool operator==(const Axis&, const Axis&) = default;
};

/// One row of `features` for each token, or a single row where there is no token axis.
struct Shape {
  Axis tokens{};  ///< The extent is a bound on the length; 0 means that there is no token axis.
  int rank = 0;
  std::array<Axis, kMaxRank> features{};

  [[nodiscard]] constexpr bool has_tokens() const { return tokens.extent != 0; }
  /// Elements in one row.
  [[nodiscard]] constexpr std::int64_t width() const {
    std::int64_t elements = 1;
    for (int axis = 0; axis < rank; ++axis) elements *= features[axis].extent;
    return elements;
  }
  [[nodiscard]] constexpr int last_extent() const { return rank == 0 ? 1 : features[rank - 1].extent; }
  friend constexpr bool operator==(const Shape&, const Shape&) = default;
};

enum class Op : std::uint8_t {
  kTokens,     // () -> ids
  kInput,      // () -> floats
  kParameter,  // () -> the checkpoint tensor at `path`
  kConstant,   // () -> the graph's numbers from `begin` on
  kLiteral,    // () -> `value`
  kIota,       // () -> 0, 1, 2, ...
  kPosition,   // () -> a position, of the kind `fn`
  kScore,      // () -> the score inside a score expression
  kAngle,      // (frequencies) -> position x frequency; a `count` caps the position below it
  kGather,     // (table, index) -> the table's row
  kContract,   // (x [.., In], matrix [Out, In]) -> [.., Out]
  kMap,        // (operands) -> `fn` of each element
  kReduce,     // (x) -> `fn` along the feature axis `axis`
  kBroadcast,  // (x) -> x along the axes that are set in `kept`, repeated along the others
  kReshape,    // (x) -> the same row under other feature axes
  kTranspose,  // (x) -> the last two feature axes swapped
  kSlice,      // (x) -> the feature axis `axis` from `begin` on
  kConcat,     // (a, b) -> joined along the last axis
  kUnfold,     // (x) -> for each `stride` tokens, a few neighbours, with zeros `before` and `after`
  kPool,       // (x) -> `fn` over tokens
  kPrepend,    // (row, x) -> the row, then the tokens of x
  kAttention,  // (queries, keys, values, score expression), with scores scaled by `value`. A
               // sliding one has `count` sinks, and the queries for them as one more input.
  kCarry,      // (initial) -> the value at the top of each pass through the loop `loop`
  kRepeat,     // (carry, next) -> the value after `count` passes
  kTap,        // (x) -> x, observable under `label`
  kOutput,     // (x) -> x, returned under `label`
  kUnused,     // () -> nothing: the checkpoint may hold tensors under `path` that the model does not read

  // Only the generator's passes make these.
  kCache,    // (keys, values) -> what attention reads
  kHistory,  // (x) -> a ring of recent rows, with the slot as first axis
  kPack,     // (x, the first of its matrices) -> x in the form that tiles read
  kProject,  // (packed x, matrix) -> a contraction on register tiles
  kEmbed,    // (matrix, ids or positions) -> rows of a packed matrix
};

enum class Fn : std::uint8_t {
  kIdentity,
  // Elementwise; kAdd and kMax also reduce and pool.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMin,
  kMax,
  kLess,
  kLessEqual,
  kWhere,
  kNegate,
  kAbs,
  kFloor,
  kSqrt,
  kExp,
  kLog,
  kTanh,
  kErf,
  kSin,
  kCos,
  kToSingle,
  // Pooling.
  kMean,
  kFirst,
  kLast,
  // Positions.
  kToken,
  kQuery,
  kKey,
  kDistance,
  kLearnedToken,  // As kToken, and the axis has its full length unless something else gives it one.
};

/// The numbers that an op takes; `Op` says which.
struct Attributes {
  Fn fn = Fn::kIdentity;
  int axis = 0;
  int begin = 0;
  int kept = 0;
  int stride = 1;
  int before = 0;
  int after = 0;
  int dilation = 1;
  bool causal = false;
  int window = 0;  ///< Keys that a query sees, itself included; 0 for no limit.
  int count = 0;
  int loop = kNone;
  bool overrides_precision = false;
  Precision precision = Precision::exact;
  double value = 0;
  friend constexpr bool operator==(const Attributes&, const Attributes&) = default;
};

/// The tokens from a window's first tap to its last.
constexpr std::int64_t reach(int taps, int dilation) { return ((taps - std::int64_t{1}) * dilation) + 1; }

/// By how many tokens the padding outreaches a window.
constexpr std::int64_t spare(const Attributes& unfold, int taps) {
  return unfold.before + std::int64_t{unfold.after} - reach(taps, unfold.dilation);
}

/// Whether an unfold gives a window for each token. Equal bounds alone would not tell.
constexpr bool keeps_length(const Attributes& unfold, int taps) {
  return unfold.stride == 1 && spare(unfold, taps) == -1;
}

struct Node {
  Op op{};
  const Shape* shape = nullptr;
  std::array<int, 4> inputs{kNone, kNone, kNone, kNone};
  const char* label = "";
  int path = kNone;
  int line = 0;     ///< Where the declaration wrote it, for the ops that messages point to.
  int repeats = 1;  ///< Passes of the loop that it was written in.
  Attributes attributes{};
};

/// One step of a dotted name: a word, a number, or `index + stride x pass` inside the loop `loop`.
struct Path {
  int parent = kNone;
  const char* word = nullptr;
  int index = 0;
  int stride = 0;
  int loop = kNone;
  int instances = 1;            ///< Names that it stands for.
  std::uint64_t hash = 0;       ///< Of the whole name, in the first pass.
  std::uint64_t hash_step = 0;  ///< What each further pass adds to the hash.
};

/// A graph of any size. Inputs come before the nodes that use them.
struct GraphView {
  std::span<const Node> nodes;
  std::span<const Path> paths;
  std::span<const double> numbers;
  Axis streamed;  ///< The token axis that is fed step by step; none for an encoder.
  Settings settings;
};

}  // namespace ir

template <std::size_t kNodes, std::size_t kPaths, std::size_t kNumbers>
struct Graph {
  std::array<ir::Node, kNodes> nodes{};
  std::array<ir::Path, kPaths> paths{};
  std::array<double, kNumbers> numbers{};
  ir::Axis streamed{};
  Settings settings{};

  // NOLINTNEXTLINE(google-explicit-constructor): as an array converts to a span.
  constexpr operator ir::GraphView() const { return {nodes, paths, numbers, streamed, settings}; }
};

}  // namespace tenon
