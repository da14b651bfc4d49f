#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/emit/api.h"
#include "codegen/emit/functions.h"
#include "codegen/emit/writer.h"

namespace tenon::codegen {
namespace {

void emit_constants(const Api& api, Writer& out) {
  const Plan& plan = api.plan;
  const tenon_needs needs = plan.needs();
  out.line("/* Exact bytes. Each area starts on a multiple of TENON_ALIGNMENT. */");
  out.line("#define {} {}u", api.macro("weights_bytes"), needs.weights_bytes);
  out.line("#define {} {}u", api.macro("state_bytes"), needs.state_bytes);
  out.line("#define {} {}u /* for one thread */", api.macro("scratch_bytes"), needs.scratch_bytes);
  out.line("#define {} {}u /* more for each further thread */", api.macro("thread_scratch_bytes"),
           needs.thread_scratch_bytes);
  if (api.interface.has_step) {
    out.line("#define {} {}u /* of a state that is only ever a branch */", api.macro("branch_bytes"),
             needs.branch_bytes);
  }
  out.gap();
  if (api.interface.has_step) {
    out.line("#define {} {} /* tokens that can be fed; 0 for no limit */", api.macro("context"),
             plan.context);
    out.line("#define {} {} /* tokens that one pass takes */", api.macro("chunk"), plan.chunk);
    out.line("#define {} {} /* tokens that can always be taken back; 0 for all */", api.macro("rewind"),
             plan.state.stream.rewind);
  }
  for (const TokenAxis& axis : plan.axes.all) {
    if (axis.axis != plan.graph.streamed) {
      out.line("#define {} {}", api.macro("max_" + api.length(axis.axis)), axis.axis.extent);
    }
    if (const int least = plan.axes.shortest(axis.axis);
        axis.length == TokenAxis::Length::kGiven && least > 1) {
      out.line("#define {} {}", api.macro("min_" + api.length(axis.axis)), least);
    }
  }
  for (const int port : plan.graph.ports({Op::kTokens, Op::kInput, Op::kOutput})) {
    const Node& node = plan.graph[port];
    if (node.op == Op::kTokens) {
      out.line("#define {} {}", api.macro(api.names.value(port) + "_vocabulary"),
               vocabulary_of(plan.graph, port));
    }
    if (node.op != Op::kTokens) {
      out.line("#define {} {} /* floats in a row of {} */", api.macro(api.names.value(port) + "_width"),
               node.shape.width(), to_string(node.shape));
    }
  }
  if (api.interface.has_whole && api.interface.generates) {
    out.line("#define {} {}", api.macro("start_token"), plan.graph.settings.start);
  }
}

void emit_functions(const Api& api, Writer& out) {
  for (const Function& function : functions_of(api)) {
    out.gap();
    if (!function.comment.empty()) out.line("/* {} */", function.comment);
    out.line("{};", function.signature(api));
  }
}

/// Wraps a C function in one that takes ranges, whose types and sizes give the lengths.
void emit_wrapper(const Api& api, const Entry& entry, std::string_view verb, Writer& out) {
  const Graph& graph = api.plan.graph;
  const bool streams = verb == "step";
  const std::vector<int> ports = entry.ports();
  std::string parameters;
  for (const int port : ports) {
    const Shape& shape = graph[port].shape;
    parameters += fmt::format(", tenon::RowsOf<{}, {}{}> {}", api.element_type(port), shape.width(),
                              streams ? "" : fmt::format(", {}", api.plan.max_rows(shape.tokens)),
                              api.names.value(port));
  }
  out.gap();
  if (streams) out.line("/// Gives outputs for as many of the last tokens as the output has rows.");
  const auto body =
      out.block(fmt::format("inline tenon_status {}(const tenon_instance& instance{}) {{", verb, parameters));

  // The first input on an axis gives its length, and the first output of a step the rows that are wanted.
  const auto rows_of = [&](int port) { return api.names.value(port) + ".rows()"; };
  const std::function<std::string(Axis)> length_of = [&](Axis tokens) -> std::string {
    if (tokens.extent == 0) return "1";
    const TokenAxis& axis = api.plan.axes.all[api.plan.axes.place_of(tokens)];
    if (axis.length == TokenAxis::Length::kFixed) return std::to_string(tokens.extent);
    if (axis.length == TokenAxis::Length::kDerived) {
      return fmt::format("{}({})", api.function(api.length(tokens)),
                         length_of(api.plan.axes.all[axis.source].axis));
    }
    return rows_of(
        *std::ranges::find(entry.inputs, tokens, [&](int port) { return graph[port].shape.tokens; }));
  };
  std::string arguments;
  for (const int port : ports) {
    const bool is_output = graph[port].op == Op::kOutput;
    const std::string expected =
        streams && is_output ? rows_of(entry.outputs[0]) : length_of(graph[port].shape.tokens);
    if (expected != rows_of(port)) {
      out.line("if ({} {} {}) return TENON_WRONG_EXTENT;", rows_of(port),
               is_output && !streams ? "<" : "!=", expected);
    }
    if (expected == rows_of(port)) out.line("if ({} < 0) return TENON_WRONG_EXTENT;", expected);
    arguments += fmt::format(", {}.data()", api.names.value(port));
    if (entry.inputs.empty() || port != entry.inputs.back()) continue;
    for (const Axis& tokens : entry.axes) arguments += ", " + length_of(tokens);
    if (streams) arguments += ", " + rows_of(entry.outputs[0]);
  }
  out.line("return {}(&instance{});", api.function(verb), arguments);
}

void emit_batch_wrapper(const Api& api, Writer& out) {
  const Entry& entry = api.interface.step;
  const auto parameters = [&](const std::vector<int>& ports) {
    std::string text;
    for (const int port : ports) {
      text += fmt::format(", tenon::RowsOf<{}, {}> {}", api.element_type(port),
                          api.plan.graph[port].shape.width(), api.names.value(port));
    }
    return text;
  };
  out.gap();
  const auto body = out.block(
      fmt::format("inline tenon_status step_batch(const tenon_instance& instance{}, tenon::Feeds feeds{}) {{",
                  parameters(entry.inputs), parameters(entry.outputs)));
  std::string arguments;
  for (const int port : entry.ports()) {
    const std::string& name = api.names.value(port);
    const bool is_output = api.plan.graph[port].op == Op::kOutput;
    out.line("if ({}.rows() {}) return TENON_WRONG_EXTENT;", name,
             is_output ? "< tenon::wanted_rows(feeds)" : "!= tenon::fed_rows(feeds)");
    arguments += fmt::format(", {}.data()", name);
    if (port == entry.inputs.back()) arguments += ", feeds.data(), feeds.rows()";
  }
  out.line("return {}(&instance{});", api.function("step_batch"), arguments);
}

void emit_state_wrappers(const Api& api, Writer& out) {
  const auto wrap = [&](const char* result, const char* verb, const char* parameters, const char* arguments) {
    out.gap();
    const auto body =
        out.block(fmt::format("inline {} {}(const tenon_instance& instance{}) {{", result, verb, parameters));
    out.line("return {}(&instance{});", api.function(verb), arguments);
  };
  wrap("int64_t", "position", "", "");
  wrap("tenon_status", "reset", "", "");
  wrap("tenon_status", "rewind", ", int64_t position", ", position");
  wrap("tenon_status", "fork", ", const tenon_instance& from, int64_t common = 0", ", from.state, common");
  wrap("tenon_status", "branch", ", const tenon_instance& trunk", ", trunk.state");
  wrap("size_t", "saved_bytes", "", "");
  wrap("tenon_status", "save", ", std::span<std::byte> saved", ", saved.data(), saved.size()");
  wrap("tenon_status", "restore", ", std::span<const std::byte> saved", ", saved.data(), saved.size()");
}

void emit_cpp(const Api& api, Writer& out) {
  out.line("#include \"runtime/buffers.h\"");
  if (api.interface.generates) out.line("#include \"runtime/generate.h\"");
  out.gap();
  out.line("namespace {} {{", api.name);
  if (api.interface.has_whole) emit_wrapper(api, api.interface.whole, api.whole_verb(), out);
  if (api.interface.has_step) {
    emit_wrapper(api, api.interface.step, "step", out);
    emit_batch_wrapper(api, out);
    emit_state_wrappers(api, out);
  }
  if (api.interface.generates) {
    const std::span<const int> eos = api.plan.graph.settings.eos.span();
    out.gap();
    out.line("inline constexpr std::array<int32_t, {}> kEos{{{}}};", eos.size(), fmt::join(eos, ", "));
    out.gap();
    out.line("/// For tenon::generate.");
    out.line("inline constexpr tenon::Decoder kDecoder{{{}, {}, kEos}};", api.function("step"),
             api.function("greedy"));
  }
  out.gap();
  out.line("}}  // namespace {}", api.name);
}

}  // namespace

std::string emit_header(const Api& api, const Writer& more) {
  Writer out;
  out.line("/* {} */", kGeneratedMark);
  out.line("#ifndef {0}\n#define {0}\n", api.macro("generated_h_"));
  if (api.interface.generates) out.line("#include \"runtime/decoding/decoder.h\"");
  out.line("#include \"runtime/tenon.h\"\n");
  emit_constants(api, out);
  out.line("\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n");
  emit_functions(api, out);
  out.append(more);
  out.line("\n#ifdef __cplusplus\n}}\n#endif\n");
  out.line("#if defined(__cplusplus) && __cplusplus >= 202002L");
  emit_cpp(api, out);
  out.line("#endif\n\n#endif");
  return out.text();
}

}  // namespace tenon::codegen
