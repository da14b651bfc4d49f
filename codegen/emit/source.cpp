#include <fmt/ranges.h>

#include <algorithm>

#include "codegen/emit/api.h"
#include "codegen/emit/functions.h"
#include "codegen/emit/stage.h"
#include "codegen/emit/symbols.h"
#include "codegen/emit/writer.h"

namespace tenon::codegen {
namespace {

void emit_forward(const Api& api, const Entry& entry, Rate rate, Writer& out) {
  const Plan& plan = api.plan;
  const bool streams = rate == Rate::kToken;
  std::string parameters = streams ? ", Rows rows, Rows wanted" : "";
  for (const int port : entry.ports()) {
    const Node& node = plan.graph[port];
    std::string type = fmt::format("Buffer<{}>", node.shape.width());
    if (node.op == Op::kTokens) type = streams ? "Fed<int32_t>" : "const int32_t*";
    if (node.op == Op::kInput) {
      type = streams ? fmt::format("Fed<float, {}>", node.shape.width())
                     : fmt::format("Buffer<{}, const float>", node.shape.width());
    }
    parameters += fmt::format(", {} {}", type, api.names.value(port));
  }
  out.line("");
  out.line("// {}", streams ? "One chunk of tokens." : "Whole inputs.");
  const auto body = out.block(fmt::format("void {}([[maybe_unused]] const Pass& pass{}) {{",
                                          streams ? "step" : "encode", parameters));
  if (streams && std::ranges::none_of(plan.kernels, &Kernel::ends_state)) {
    out.line("rows = wanted;  // There is no state to keep up.");
  }
  for (const TokenAxis& axis : plan.axes.all) {
    if (streams || axis.length != TokenAxis::Length::kFixed) continue;
    out.line("pass.header().lengths[{}] = {};", plan.axes.place_of(axis.axis), axis.axis.extent);
  }
  emit_stage(plan, api.names, rate, out);
}

std::string spelling(const layout::Region& region) {
  std::string fields =
      fmt::format(".offset = {}, .stride = {}, .passes = {}", region.offset, region.stride, region.passes);
  if (region.encoded) fields += ", .encoded = true";
  if (region.axis >= 0) fields += fmt::format(", .axis = {}", region.axis);
  if (region.window > 0) fields += fmt::format(", .window = {}", region.window);
  if (region.limit > 0) fields += fmt::format(", .limit = {}", region.limit);
  if (region.cache.heads > 0) return fmt::format("{{{}, .cache = {}}}", fields, initialiser_of(region.cache));
  return fmt::format("{{{}, .row_bytes = {}, .row_slots = {}}}", fields, region.row_bytes, region.row_slots);
}

void emit_state_map(const Api& api, Writer& out) {
  const StateDescription& state = api.plan.state;
  out.line("constexpr Stream kStream{{.chunk = {}, .context = {}, .first_wrap = {}, .rewind = {}}};",
           api.macro("chunk"), api.macro("context"), state.stream.first_wrap, api.macro("rewind"));
  if (!state.regions.empty()) {
    out.line("\n// What the state holds.");
    const auto list = out.block("constexpr Region kRegions[] = {", "};");
    for (const layout::Region& region : state.regions) out.line("{},", spelling(region));
  }
  out.line("");
  const auto body = out.block("Transfer transfer(const tenon_instance* instance) {");
  out.line("return {{instance, kNeeds, {{{:#018x}, kStream, {}, {}}}}};", state.contents,
           state.regions.empty() ? "nullptr" : "kRegions", state.regions.size());
}

}  // namespace

std::string emit_source(const Api& api) {
  Writer out;
  out.line("// {}", kGeneratedMark);
  out.line("#include \"{}.h\"\n", api.name);
  if (api.plan.guards) out.line("#include \"runtime/guards.h\"");
  out.line("#include \"runtime/kernels.h\"\n");
  out.line("namespace tenon::rt {{\nnamespace {{\n");
  out.line("constexpr tenon_needs kNeeds{{{:#018x}, {}, {}, {}, {}, {}}};", api.plan.weights.hash,
           api.macro("weights_bytes"), api.macro("state_bytes"), api.macro("scratch_bytes"),
           api.macro("thread_scratch_bytes"),
           api.macro(api.interface.has_step ? "branch_bytes" : "state_bytes"));
  if (api.interface.has_step) emit_state_map(api, out);
  if (api.interface.has_whole || api.interface.prepares) {
    emit_forward(api, api.interface.whole, Rate::kEncode, out);
  }
  if (api.interface.has_step) emit_forward(api, api.interface.step, Rate::kToken, out);
  out.line("\n}}  // namespace\n}}  // namespace tenon::rt\n\nnamespace rt = tenon::rt;");
  for (const Function& function : functions_of(api)) {
    out.gap();
    const auto body = out.block(function.signature(api) + " {");
    function.body(out);
  }
  return out.text();
}

}  // namespace tenon::codegen
