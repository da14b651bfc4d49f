#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "codegen/emit/api.h"
#include "codegen/emit/stage.h"
#include "codegen/emit/writer.h"

namespace tenon::codegen {
namespace {

void emit_forward(const Api& api, const Entry& entry, Rate rate, Writer& out) {
  const Plan& plan = api.plan;
  const bool streams = rate == Rate::kToken;
  std::string parameters = streams ? ", Rows rows, Rows wanted" : "";
  for (const int port : entry.ports()) {
    const Node& node = plan.graph[port];
    const std::string type =
        node.op == Op::kTokens
            ? "const int32_t*"
            : fmt::format("Buffer<{}{}>", node.shape.width(), node.op == Op::kInput ? ", const float" : "");
    parameters += fmt::format(", {} {}", type, api.names.value(port));
  }
  out.line("");
  out.line("// {}", streams ? "One chunk of tokens." : "Whole inputs.");
  const auto body = out.block(fmt::format("void {}([[maybe_unused]] const Pass& pass{}) {{",
                                          streams ? "step" : "encode", parameters));
  if (streams && std::ranges::none_of(plan.kernels, &Kernel::ends_state)) {
    out.line("rows = wanted;  // There is no state to keep up.");
  }
  emit_stage(plan, api.names, rate, out);
}

void emit_pointer_checks(const Api& api, const Entry& entry, bool streams, Writer& out) {
  const Graph& graph = api.plan.graph;
  for (const int port : entry.ports()) {
    const std::string& name = api.names.value(port);
    if (graph[port].op == Op::kTokens) {
      out.line("call.require_ids({}, {}, {});", name,
               streams ? "count" : api.length(graph[port].shape.tokens), api.macro(name + "_vocabulary"));
    } else {
      out.line("{}call.require_pointer({});",
               streams && graph[port].op == Op::kOutput ? "if (wanted > 0) " : "", name);
    }
  }
}

void emit_whole(const Api& api, Writer& out) {
  const Plan& plan = api.plan;
  out.gap();
  const auto body = out.block(api.whole_signature() + " {");
  out.line("rt::Call call(instance, rt::kNeeds);");
  for (const TokenAxis& axis : plan.axes.all) {
    if (axis.axis == plan.graph.streamed) continue;
    const std::string length = api.length(axis.axis);
    if (axis.source != kNone) {
      out.line("const int32_t {} = {}({});", length, api.function(length),
               api.length(plan.axes.all[axis.source].axis));
    }
    out.line("call.require_length({}, {});", length, api.macro("max_" + length));
  }
  emit_pointer_checks(api, api.interface.whole, false, out);
  const auto forward = out.block("return call.encode([&](const rt::Pass& pass) {", "});");
  for (const TokenAxis& axis : plan.axes.all) {
    if (axis.axis != plan.graph.streamed) {
      out.line("pass.header().lengths[{}] = {};", plan.axes.place_of(axis.axis), api.length(axis.axis));
    }
  }
  std::string arguments;
  for (const int port : api.interface.whole.ports()) {
    arguments += plan.graph[port].op == Op::kTokens ? ", " + api.names.value(port)
                                                    : fmt::format(", {{{}}}", api.names.value(port));
  }
  out.line("rt::encode(pass{});", arguments);
}

void emit_step(const Api& api, Writer& out) {
  out.gap();
  const auto body = out.block(api.step_signature() + " {");
  out.line("rt::Call call(instance, rt::kNeeds);");
  if (api.interface.has_whole) out.line("call.require_encoded();");
  out.line("call.require_room(count, wanted, {});", api.macro("context"));
  emit_pointer_checks(api, api.interface.step, true, out);
  const auto forward = out.block(
      fmt::format("return call.step<{}>(count, wanted, [&](const rt::Pass& pass, const rt::Chunk& chunk) {{",
                  api.macro("chunk")),
      "});");
  std::string arguments;
  for (const int port : api.interface.step.ports()) {
    const Node& node = api.plan.graph[port];
    const std::string& name = api.names.value(port);
    if (node.op == Op::kTokens) arguments += fmt::format(", {} + chunk.fed", name);
    if (node.op == Op::kInput) {
      arguments += fmt::format(", {{{} + chunk.fed * {}}}", name, node.shape.width());
    }
    if (node.op == Op::kOutput) {
      arguments +=
          fmt::format(", {{{} + chunk.returned * {}, chunk.wanted.begin}}", name, node.shape.width());
    }
  }
  out.line("rt::step(pass, chunk.rows, chunk.wanted{});", arguments);
}

void emit_function(Writer& out, const std::string& signature, const std::string& result) {
  out.gap();
  const auto body = out.block(signature + " {");
  out.line("return {};", result);
}

void emit_entries(const Api& api, Writer& out) {
  const auto emit_call = [&](std::string_view type, std::string_view verb, std::string_view call) {
    emit_function(out, fmt::format("{} {}(const tenon_instance* instance)", type, api.function(verb)),
                  fmt::format("rt::Call(instance, rt::kNeeds).{}", call));
  };
  emit_function(out, fmt::format("tenon_needs {}(void)", api.function("needs")), "rt::kNeeds");
  if (api.interface.prepares) {
    out.gap();
    const auto body =
        out.block(fmt::format("tenon_status {}(const tenon_instance* instance) {{", api.function("init")));
    out.line("const tenon_status status = rt::Call(instance, rt::kNeeds).init();");
    out.line("return status == TENON_OK ? {}(instance) : status;", api.function("reset"));
  } else {
    emit_call("tenon_status", "init", "init()");
  }
  for (const TokenAxis& axis : api.plan.axes.all) {
    if (axis.source == kNone) continue;
    const std::string source = api.length(api.plan.axes.all[axis.source].axis);
    emit_function(out, fmt::format("int32_t {}(int32_t {})", api.function(api.length(axis.axis)), source),
                  fmt::format("rt::unfolded_length({}, {}, {})", source, axis.spare, axis.stride));
  }
  if (api.interface.has_whole) emit_whole(api, out);
  if (!api.interface.has_step) return;
  emit_step(api, out);
  emit_call("tenon_status", "reset", api.interface.prepares ? "encode(rt::encode)" : "reset()");
  emit_call("int64_t", "position", "position()");
  if (!api.interface.generates) return;
  const int vocabulary = vocabulary_of(api.plan.graph, api.interface.step.inputs[0]);
  std::set<int> suppressed;
  std::ranges::copy_if(api.plan.graph.settings.suppress.span(), std::inserter(suppressed, suppressed.end()),
                       [&](int id) { return id >= 0 && id < vocabulary; });
  emit_function(
      out, api.greedy_signature(),
      fmt::format("rt::pick_greedy<{}>(logits, {{{}}}, token)", vocabulary, fmt::join(suppressed, ", ")));
}

}  // namespace

std::string emit_source(const Api& api) {
  Writer out;
  out.line("// {}", kGeneratedMark);
  out.line("#include \"{}.h\"\n\n#include \"runtime/kernels.h\"\n", api.name);
  out.line("namespace tenon::rt {{\nnamespace {{\n");
  out.line("constexpr tenon_needs kNeeds{{{:#018x}, {}, {}, {}, {}}};", api.plan.weights.hash,
           api.macro("weights_bytes"), api.macro("state_bytes"), api.macro("scratch_bytes"),
           api.macro("thread_scratch_bytes"));
  if (api.interface.has_whole || api.interface.prepares) {
    emit_forward(api, api.interface.whole, Rate::kEncode, out);
  }
  if (api.interface.has_step) emit_forward(api, api.interface.step, Rate::kToken, out);
  out.line("\n}}  // namespace\n}}  // namespace tenon::rt\n\nnamespace rt = tenon::rt;");
  emit_entries(api, out);
  return out.text();
}

}  // namespace tenon::codegen
