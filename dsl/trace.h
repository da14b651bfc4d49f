// Runs a declaration at compile time, checks what types cannot, and freezes the graph into a constant.
#pragma once

#include <utility>

#include "dsl/budget.h"
#include "dsl/scope.h"
#include "dsl/tensor.h"

namespace tenon {

template <std::size_t kSize>
struct Text {
  char letters[kSize]{};
};

/// Carries a name or a place into a compiler's message.
template <Text... kPieces>
struct is;

namespace detail {

enum class Fault : std::uint8_t {
  kNone,
  kSameName,
  kNoOutput,
  kUnassigned,
  kVaryingLayer,
  kNotStreamed,
  kReadsFuture
};

struct Survey {
  std::size_t nodes = 0;
  std::size_t paths = 0;
  std::size_t numbers = 0;
  int last_output = ir::kNone;
  bool rejected = true;
  bool has_capturing_layer = false;
  Fault fault = Fault::kNone;
  char culprit[128]{};
  std::size_t culprit_size = 0;

  constexpr void spell(std::string_view word) {
    for (const char letter : word) {
      if (culprit_size < sizeof(culprit)) culprit[culprit_size++] = letter;
    }
  }
  constexpr void spell(int number) {
    if (number >= 10) spell(number / 10);
    spell(std::string_view("0123456789").substr(number % 10, 1));
  }
  constexpr void spell_all(auto... parts) { (spell(parts), ...); }
  constexpr void spell(const Builder& builder, const ir::Path& path, int pass) {
    if (path.parent != ir::kNone) {
      spell(builder, builder.paths[path.parent], pass);
      spell(".");
    }
    path.word != nullptr ? spell(path.word) : spell(path.index + (pass * path.stride));
  }
};

template <auto kDeclaration, bool kStreams>
constexpr void run_declaration(Builder& builder) {
  const Scope root{{&builder}};
  if constexpr (AnyTensor<decltype(kDeclaration(root))>) {
    output(root, kStreams ? "logits" : "output", kDeclaration(root), 0);
  } else {
    kDeclaration(root);
  }
}

constexpr Fault find_same_names(const Builder& builder, Survey& survey) {
  HashSet names;
  List<std::string_view> ports;
  for (const ir::Node& node : builder.nodes) {
    if (node.op == ir::Op::kParameter) {
      if (node.path == ir::kNone) return Fault::kSameName;
      const ir::Path& path = builder.paths[node.path];
      for (int pass = 0; pass < path.instances; ++pass) {
        if (names.insert(path.hash + (pass * path.hash_step))) continue;
        survey.spell(builder, path, pass);
        return Fault::kSameName;
      }
    } else if (node.op == ir::Op::kOutput || node.op == ir::Op::kTokens || node.op == ir::Op::kInput) {
      for (const std::string_view port : ports) {
        if (port != node.label) continue;
        survey.spell(port);
        return Fault::kSameName;
      }
      ports.grow() = node.label;
    }
  }
  return Fault::kNone;
}

/// A decoder streams the token axis of its outputs.
constexpr Fault find_streaming_fault(const Builder& builder, Survey& survey) {
  const ir::Axis streamed = builder.nodes[survey.last_output].shape->tokens;
  if (streamed.extent == 0) return Fault::kNotStreamed;
  const auto streams = [&](int id) { return builder.nodes[id].shape->tokens == streamed; };
  const auto blame = [&](const char* operation, const ir::Node& node) {
    survey.spell_all(operation, " over ", streamed.name, "<", streamed.extent, ">, line ", node.line);
    return Fault::kReadsFuture;
  };
  bool fed = false;
  for (const ir::Node& node : builder.nodes) {
    switch (node.op) {
      case ir::Op::kTokens:
      case ir::Op::kInput: fed = fed || node.shape->tokens == streamed; break;
      case ir::Op::kOutput:
        if (node.shape->tokens != streamed) return Fault::kNotStreamed;
        break;
      case ir::Op::kAttention:
        if (!node.attributes.causal && streams(node.inputs[1])) return blame("attention", node);
        break;
      case ir::Op::kUnfold:
        if (streams(node.inputs[0]) && (node.attributes.after > 0 ||
                                        !ir::keeps_length(node.attributes, node.shape->features[0].extent))) {
          return blame("window", node);
        }
        break;
      case ir::Op::kPool:
        if (streams(node.inputs[0])) return blame("pooling", node);
        break;
      case ir::Op::kPrepend:
        if (streams(node.inputs[1])) return blame("prepend", node);
        break;
      default: break;
    }
  }
  return fed ? Fault::kNone : Fault::kNotStreamed;
}

template <auto kDeclaration, bool kStreams, bool kComparesPasses>
constexpr Survey take_survey() {
  Builder builder;
  builder.compares_passes = kComparesPasses;
  run_declaration<kDeclaration, kStreams>(builder);
  if (builder.rejected) return {};
  if (builder.unassigned) return {.fault = Fault::kUnassigned};
  if (builder.last_output == ir::kNone) return {.fault = Fault::kNoOutput};
  Survey survey{
      builder.nodes.size(),       builder.paths.size(), builder.numbers.size(), builder.last_output, false,
      builder.has_capturing_layer};
  if (builder.varying_layer != ir::kNone) {
    survey.spell(builder, builder.paths[builder.varying_layer], 0);
    survey.fault = Fault::kVaryingLayer;
    return survey;
  }
  survey.fault = find_same_names(builder, survey);
  if (kStreams && survey.fault == Fault::kNone) survey.fault = find_streaming_fault(builder, survey);
  return survey;
}

// A declaration that is no constant expression passes quietly here. It fails again in `freeze`, where the
// compiler explains why, once and at the user's line.
template <auto kDeclaration, bool kStreams, bool kComparesPasses,
          Survey kTaken = take_survey<kDeclaration, kStreams, kComparesPasses>()>
constexpr Survey try_survey(int /*preferred*/) {
  return kTaken;
}

template <auto kDeclaration, bool kStreams, bool kComparesPasses>
constexpr Survey try_survey(...) {
  return {};
}

/// Passes are compared in an evaluation of their own, which takes none of the steps that a model may use.
template <auto kDeclaration, bool kStreams>
constexpr Survey survey_with_loops() {
  constexpr Survey kPlain = try_survey<kDeclaration, kStreams, false>(0);
  if constexpr (kPlain.has_capturing_layer) {
    constexpr Survey kCompared = try_survey<kDeclaration, kStreams, true>(0);
    if (kCompared.fault == Fault::kVaryingLayer) return kCompared;
  }
  return kPlain;
}

template <auto kDeclaration, bool kStreams>
inline constexpr Survey kSurvey = survey_with_loops<kDeclaration, kStreams>();

template <auto kDeclaration, bool kStreams, Fault kFault>
concept Finds = kSurvey<kDeclaration, kStreams>.fault == kFault;

// clang cuts a longer string short in its messages.
inline constexpr std::size_t kPieceSize = 35;

template <const Survey& kFound, std::size_t kBegin>
constexpr auto piece() {
  constexpr std::size_t kLeft = kFound.culprit_size - kBegin;
  Text<(kLeft < kPieceSize ? kLeft : kPieceSize) + 1> text;
  for (std::size_t place = 0; place + 1 < sizeof(text); ++place) {
    text.letters[place] = kFound.culprit[kBegin + place];
  }
  text.letters[sizeof(text) - 1] = '\0';  // Else clang prints eight letters as eight numbers.
  return text;
}

template <const Survey& kFound, std::size_t... kPiece>
is<piece<kFound, kPiece * kPieceSize>()...> quote(std::index_sequence<kPiece...>);

template <auto kDeclaration, bool kStreams, const Survey& kFound = kSurvey<kDeclaration, kStreams>>
using Culprit =
    decltype(quote<kFound>(std::make_index_sequence<(kFound.culprit_size + kPieceSize - 1) / kPieceSize>()));

/// Not constexpr, so that a sound declaration whose survey ran out of steps is an error with this name in it.
void raise_the_compilers_constexpr_limit();

/// The declaration runs twice: once for the sizes, since no allocation outlives constant evaluation.
template <auto kDeclaration, bool kStreams>
constexpr auto freeze(const Settings& settings) {
  constexpr const Survey& kSizes = kSurvey<kDeclaration, kStreams>;
  if constexpr (kSizes.rejected) {
    Builder builder;
    run_declaration<kDeclaration, kStreams>(builder);
    if (!builder.rejected) raise_the_compilers_constexpr_limit();
    return RejectedGraph{};
  } else {
    Graph<kSizes.nodes, kSizes.paths, kSizes.numbers> graph{.settings = settings};
    Builder builder{List(graph.nodes.data()), List(graph.paths.data()), List(graph.numbers.data())};
    run_declaration<kDeclaration, kStreams>(builder);
    if (kStreams) graph.streamed = builder.nodes[kSizes.last_output].shape->tokens;
    return graph;
  }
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

template <auto kModel, class Operation = detail::Culprit<kModel, true>>
  requires detail::Finds<kModel, true, detail::Fault::kReadsFuture>
TENON_RULE("this operation reads future tokens, so the model cannot be decoded step by step; make it causal or use `encoder_of`")
constexpr auto decoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel>
  requires detail::Finds<kModel, true, detail::Fault::kNotStreamed>
TENON_RULE("all outputs of a decoder must have the token axis of one of its inputs; otherwise use `encoder_of`")
constexpr auto decoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel, class Name = detail::Culprit<kModel, true>>
  requires detail::Finds<kModel, true, detail::Fault::kSameName>
TENON_RULE("each parameter, input and output needs a name of its own; to share weights, use one parameter twice")
constexpr auto decoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel, class Name = detail::Culprit<kModel, false>>
  requires detail::Finds<kModel, false, detail::Fault::kSameName>
TENON_RULE("each parameter, input and output needs a name of its own; to share weights, use one parameter twice")
constexpr auto encoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel, class Layer = detail::Culprit<kModel, true>>
  requires detail::Finds<kModel, true, detail::Fault::kVaryingLayer>
TENON_RULE("a layer in a loop must not change what it captures; write such layers with a plain `for`")
constexpr auto decoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel, class Layer = detail::Culprit<kModel, false>>
  requires detail::Finds<kModel, false, detail::Fault::kVaryingLayer>
TENON_RULE("a layer in a loop must not change what it captures; write such layers with a plain `for`")
constexpr auto encoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel>
  requires detail::Finds<kModel, true, detail::Fault::kNoOutput>
TENON_RULE("a declaration must return a tensor or call `output`")
constexpr auto decoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel>
  requires detail::Finds<kModel, false, detail::Fault::kNoOutput>
TENON_RULE("a declaration must return a tensor or call `output`")
constexpr auto encoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel>
  requires detail::Finds<kModel, true, detail::Fault::kUnassigned>
TENON_RULE("an output depends on a tensor that was never given a value, such as the bias of a Linear without `with_bias`")
constexpr auto decoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

template <auto kModel>
  requires detail::Finds<kModel, false, detail::Fault::kUnassigned>
TENON_RULE("an output depends on a tensor that was never given a value, such as the bias of a Linear without `with_bias`")
constexpr auto encoder_of(const Settings& = {}) {
  return RejectedGraph{};
}

// A layer that is a template is compiled when it first runs, and g++ spends three lines on each step that led
// there. It tries these overloads first. They are never chosen, but reach the layer in few steps, and it
// remembers the result.
#ifndef __clang__
template <auto kModel, detail::Survey = detail::take_survey<kModel, true, false>()>
  requires false
void decoder_of(const Settings& = {});

template <auto kModel, detail::Survey = detail::take_survey<kModel, false, false>()>
  requires false
void encoder_of(const Settings& = {});
#endif

}  // namespace tenon
