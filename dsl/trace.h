// Runs a declaration at compile time, checks what types cannot, and freezes the graph into a constant.
#pragma once

#include "dsl/scope.h"
#include "dsl/tensor.h"

namespace tenon {

/// Carry a place or a name into a compiler's message.
template <int kLine>
struct at_line;

template <std::size_t kSize>
struct Spelling {
  char letters[kSize]{};
};

template <Spelling kName>
struct called;

namespace detail {

enum class Fault : std::uint8_t { kNone, kSameName, kSamePort, kNoOutput, kNotStreamed, kReadsFuture };

struct Survey {
  std::size_t nodes = 0;
  std::size_t paths = 0;
  std::size_t numbers = 0;
  ir::Axis streamed{};
  Fault fault = Fault::kNone;
  int line = 0;
  char name[128]{};
  std::size_t name_size = 0;

  constexpr void spell(std::string_view word) {
    for (const char letter : word) {
      if (name_size + 1 < sizeof(name)) name[name_size++] = letter;
    }
  }
  constexpr void spell(int number) {
    if (number >= 10) spell(number / 10);
    spell(std::string_view("0123456789").substr(number % 10, 1));
  }
  constexpr void spell(const Builder& builder, const ir::Path& path) {
    if (path.parent != ir::kNone) {
      spell(builder, builder.paths[path.parent]);
      spell(".");
    }
    path.word != nullptr ? spell(path.word) : spell(path.index);
  }
};

template <auto kDeclaration, bool kStreams>
constexpr void run_declaration(Builder& builder) {
  const Scope root{&builder};
  if constexpr (std::is_void_v<decltype(kDeclaration(root))>) {
    kDeclaration(root);
  } else {
    output(root, kStreams ? "logits" : "output", kDeclaration(root), 0);
  }
}

constexpr bool reads_future(const Builder& builder, const ir::Node& node, ir::Axis streamed) {
  const auto streams = [&](int input) { return builder.nodes[node.inputs[input]].shape->tokens == streamed; };
  switch (node.op) {
    case ir::Op::kAttention: return !node.attributes.causal && streams(1);
    case ir::Op::kUnfold: return streams(0) && (node.attributes.after > 0 || node.shape->tokens != streamed);
    case ir::Op::kPool: return streams(0);
    case ir::Op::kPrepend: return streams(1);
    default: return false;
  }
}

constexpr bool is_input(const ir::Node& node) {
  return node.op == ir::Op::kTokens || node.op == ir::Op::kInput;
}

constexpr Fault find_same_names(const Builder& builder, Survey& survey) {
  List<std::uint64_t> seen;  // Open addressing; a hash is never 0 in practice.
  while (seen.size() < 2 * builder.paths.size()) seen.push_back(0);
  List<std::string_view> ports;
  for (const ir::Node& node : builder.nodes) {
    if (node.op == ir::Op::kParameter && node.path != ir::kNone) {
      const ir::Path& path = builder.paths[node.path];
      std::size_t slot = path.hash % seen.size();
      while (seen[slot] != 0 && seen[slot] != path.hash) slot = (slot + 1) % seen.size();
      if (seen[slot] != 0) {
        survey.spell(builder, path);
        return Fault::kSameName;
      }
      seen[slot] = path.hash;
    } else if (is_input(node) || node.op == ir::Op::kOutput) {
      for (const std::string_view port : ports) {
        if (port != node.label) continue;
        survey.spell(port);
        return Fault::kSamePort;
      }
      ports.push_back(node.label);
    }
  }
  return Fault::kNone;
}

/// A decoder streams the token axis of its outputs.
constexpr Fault find_streaming_fault(const Builder& builder, Survey& survey) {
  bool fed = false;
  for (const ir::Node& node : builder.nodes) {
    fed = fed || (is_input(node) && node.shape->tokens == survey.streamed);
    if (node.op == ir::Op::kOutput && node.shape->tokens != survey.streamed) return Fault::kNotStreamed;
    if (reads_future(builder, node, survey.streamed)) {
      survey.line = node.line;
      return Fault::kReadsFuture;
    }
  }
  return fed ? Fault::kNone : Fault::kNotStreamed;
}

template <auto kDeclaration, bool kStreams>
inline constexpr Survey kSurvey = [] {
  Builder builder;
  run_declaration<kDeclaration, kStreams>(builder);
  Survey survey{builder.nodes.size(), builder.paths.size(), builder.numbers.size()};
  const ir::Node* last_output = nullptr;
  for (const ir::Node& node : builder.nodes) {
    if (node.op == ir::Op::kOutput) last_output = &node;
  }
  if (builder.mistaken) return survey;
  survey.fault = last_output == nullptr ? Fault::kNoOutput : find_same_names(builder, survey);
  if (kStreams && survey.fault == Fault::kNone) {
    survey.streamed = last_output->shape->tokens;
    survey.fault =
        last_output->shape->has_tokens() ? find_streaming_fault(builder, survey) : Fault::kNotStreamed;
  }
  return survey;
}();

template <auto kDeclaration, bool kStreams>
inline constexpr auto kFaultName = [] {
  constexpr const Survey& kFound = kSurvey<kDeclaration, kStreams>;
  Spelling<kFound.name_size + 1> name;
  for (std::size_t place = 0; place < kFound.name_size; ++place) name.letters[place] = kFound.name[place];
  return name;
}();

template <auto kDeclaration, bool kStreams, Fault kFault>
concept Finds = kSurvey<kDeclaration, kStreams>.fault == kFault;

/// The declaration runs twice: once for the sizes, since no allocation outlives constant evaluation.
template <auto kDeclaration, bool kStreams>
constexpr auto freeze(const Settings& settings) {
  constexpr const Survey& kSizes = kSurvey<kDeclaration, kStreams>;
  Builder builder;
  run_declaration<kDeclaration, kStreams>(builder);
  Graph<kSizes.nodes, kSizes.paths, kSizes.numbers> graph{.streamed = kSizes.streamed, .settings = settings};
  for (std::size_t id = 0; id < kSizes.nodes; ++id) graph.nodes[id] = builder.nodes[id];
  for (std::size_t id = 0; id < kSizes.paths; ++id) graph.paths[id] = builder.paths[id];
  for (std::size_t id = 0; id < kSizes.numbers; ++id) graph.numbers[id] = builder.numbers[id];
  return graph;
}

}  // namespace detail

/// A model that is fed step by step along the token axis of its outputs. Inputs on other axes are encoded
/// first.
template <auto kDeclaration>
  requires detail::Finds<kDeclaration, true, detail::Fault::kNone>
constexpr auto decoder_of(const Settings& settings = {}) {
  return detail::freeze<kDeclaration, true>(settings);
}

/// A model that sees its whole input at once.
template <auto kDeclaration>
  requires detail::Finds<kDeclaration, false, detail::Fault::kNone>
constexpr auto encoder_of(const Settings& settings = {}) {
  return detail::freeze<kDeclaration, false>(settings);
}

// clang-format off
#define TENON_IF(streams, fault, Detail) template <auto kModel, class Culprit = Detail> \
  requires detail::Finds<kModel, streams, detail::Fault::fault>
#define TENON_NAME(streams) called<(detail::kFaultName<kModel, streams>)>
#define TENON_SAME_NAME TENON_RULE("two parameters have this name; to share weights, use one parameter twice")
#define TENON_SAME_PORT TENON_RULE("two inputs or outputs have this name")
#define TENON_NO_OUTPUT TENON_RULE("a declaration must return a tensor or call `output`")
TENON_IF(true, kReadsFuture, at_line<(detail::kSurvey<kModel, true>.line)>)
TENON_RULE("the operation at that line reads future tokens, so the model cannot be decoded step by step")
constexpr auto decoder_of(const Settings& = {}) { return detail::freeze<kModel, true>({}); }
TENON_IF(true, kNotStreamed, void)
TENON_RULE("all outputs of a decoder must have the token axis of one of its inputs; otherwise use `encoder_of`")
constexpr auto decoder_of(const Settings& = {}) { return detail::freeze<kModel, true>({}); }
TENON_IF(true, kSameName, TENON_NAME(true)) TENON_SAME_NAME
constexpr auto decoder_of(const Settings& = {}) { return detail::freeze<kModel, true>({}); }
TENON_IF(true, kSamePort, TENON_NAME(true)) TENON_SAME_PORT
constexpr auto decoder_of(const Settings& = {}) { return detail::freeze<kModel, true>({}); }
TENON_IF(true, kNoOutput, void) TENON_NO_OUTPUT
constexpr auto decoder_of(const Settings& = {}) { return detail::freeze<kModel, true>({}); }
TENON_IF(false, kSameName, TENON_NAME(false)) TENON_SAME_NAME
constexpr auto encoder_of(const Settings& = {}) { return detail::freeze<kModel, false>({}); }
TENON_IF(false, kSamePort, TENON_NAME(false)) TENON_SAME_PORT
constexpr auto encoder_of(const Settings& = {}) { return detail::freeze<kModel, false>({}); }
TENON_IF(false, kNoOutput, void) TENON_NO_OUTPUT
constexpr auto encoder_of(const Settings& = {}) { return detail::freeze<kModel, false>({}); }
#undef TENON_NO_OUTPUT
#undef TENON_SAME_PORT
#undef TENON_SAME_NAME
#undef TENON_NAME
#undef TENON_IF
// clang-format on

}  // namespace tenon
