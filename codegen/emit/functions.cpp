#include "codegen/emit/functions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace tenon::codegen {
namespace {

using Parameters = std::vector<Parameter>;

constexpr const char* kCall = "rt::Call(instance, rt::kNeeds)";
constexpr const char* kTransfer = "rt::transfer(instance)";

auto returns(std::string value) {
  return [value = std::move(value)](Writer& out) { out.line("return {};", value); };
}

/// The instance, then `inputs`, `sizes` and `outputs`.
Parameters instance_and(const Parameters& inputs = {}, const Parameters& sizes = {},
                        const Parameters& outputs = {}) {
  Parameters all{{"const tenon_instance*", "instance"}};
  for (const Parameters& part : {inputs, sizes, outputs}) all.append_range(part);
  return all;
}

Parameters pointers(const Api& api, const std::vector<int>& ports) {
  Parameters all;
  for (const int port : ports)
    all.push_back({fmt::format("{}*", api.element_type(port)), api.names.value(port)});
  return all;
}

void emit_pointer_checks(const Api& api, const Entry& entry, bool streams, Writer& out) {
  const Graph& graph = api.plan.graph;
  for (const int port : entry.ports()) {
    const std::string& name = api.names.value(port);
    if (graph[port].op == Op::kTokens) {
      out.line("call.require_ids({}, {}, {});", name,
               streams ? "all_feeds.count" : api.length(graph[port].shape.tokens),
               api.macro(name + "_vocabulary"));
    } else {
      out.line("{}call.require_pointer({});",
               streams && graph[port].op == Op::kOutput ? "if (all_feeds.wanted > 0) " : "", name);
    }
  }
}

void emit_whole(const Api& api, Writer& out) {
  const Plan& plan = api.plan;
  const auto varies = [&](const TokenAxis& axis) {
    return axis.axis != plan.graph.streamed && axis.length != TokenAxis::Length::kFixed;
  };
  out.line("rt::Call call(instance, rt::kNeeds);");
  for (const TokenAxis& axis : plan.axes.all) {
    if (!varies(axis)) continue;
    const std::string length = api.length(axis.axis);
    if (axis.length == TokenAxis::Length::kDerived) {
      out.line("const int32_t {} = {}({});", length, api.function(length),
               api.length(plan.axes.all[axis.source].axis));
    }
    out.line("call.require_length({}, {});", length, api.macro("max_" + length));
  }
  emit_pointer_checks(api, api.interface.whole, false, out);
  const auto forward = out.block("return call.encode([&](const rt::Pass& pass) {", "});");
  for (const TokenAxis& axis : plan.axes.all) {
    if (varies(axis)) {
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

void emit_batch(const Api& api, Writer& out) {
  out.line("rt::Call call(instance, rt::kNeeds);");
  out.line("const tenon_feed all_feeds = call.require_feeds(feeds, feed_count, rt::kStream, {});",
           api.interface.has_whole);
  emit_pointer_checks(api, api.interface.step, true, out);
  const auto forward = out.block(
      "return call.step(feeds, all_feeds.count, rt::kStream, "
      "[&](const rt::Pass& pass, const rt::Chunk& chunk) {",
      "});");
  std::string arguments;
  for (const int port : api.interface.step.ports()) {
    const Node& node = api.plan.graph[port];
    const std::string& name = api.names.value(port);
    arguments += node.op == Op::kOutput ? fmt::format(", {{{} + chunk.returned * {}, chunk.wanted.begin}}",
                                                      name, node.shape.width())
                                        : fmt::format(", {{{}, pass.tokens}}", name);
  }
  out.line("rt::step(pass, chunk.rows, chunk.wanted{});", arguments);
}

void emit_step(const Api& api, Writer& out) {
  const auto listed = [&](const std::vector<int>& ports) {
    std::string text;
    for (const int port : ports) text += ", " + api.names.value(port);
    return text;
  };
  out.line(
      "const tenon_feed feeds[] = {{{{instance != nullptr ? instance->state : nullptr, count, wanted}}}};");
  out.line("return {}(instance{}, feeds, 1{});", api.function("step_batch"),
           listed(api.interface.step.inputs), listed(api.interface.step.outputs));
}

void add_start(const Api& api, std::vector<Function>& all) {
  all.push_back({"", "tenon_needs", "needs", {}, returns("rt::kNeeds")});
  all.push_back({"Checks the memory and the whole image, and prepares the state. Call it first.",
                 "tenon_status", "init", instance_and(), [&api](Writer& out) {
                   if (!api.interface.prepares) return out.line("return {}.init();", kCall);
                   out.line("const tenon_status status = {}.init();", kCall);
                   out.line("return status == TENON_OK ? {}.encode(rt::encode) : status;", kCall);
                 }});
  for (const TokenAxis& axis : api.plan.axes.all) {
    if (axis.length != TokenAxis::Length::kDerived) continue;
    const std::string source = api.length(api.plan.axes.all[axis.source].axis);
    all.push_back({fmt::format("The rows on the axis {} that come from an input of the given length.",
                               api.names.axis(axis.axis)),
                   "int32_t",
                   api.length(axis.axis),
                   {{"int32_t", source}},
                   returns(fmt::format("rt::unfolded_length({}, {}, {})", source, axis.spare, axis.stride))});
  }
}

Function whole(const Api& api) {
  const Entry& entry = api.interface.whole;
  Parameters lengths;
  for (const Axis& tokens : entry.axes) lengths.push_back({"int32_t", api.length(tokens)});
  return {api.interface.has_step
              ? "Takes whole inputs, keeps what steps need of them, and goes back to position 0."
              : "Takes whole inputs and gives whole outputs.",
          "tenon_status", std::string(api.whole_verb()),
          instance_and(pointers(api, entry.inputs), lengths, pointers(api, entry.outputs)),
          [&api](Writer& out) { emit_whole(api, out); }};
}

void add_steps(const Api& api, std::vector<Function>& all) {
  const Parameters inputs = pointers(api, api.interface.step.inputs);
  const Parameters outputs = pointers(api, api.interface.step.outputs);
  all.push_back(
      {"Feeds `count` tokens, a prompt or a single one, and gives outputs for the last `wanted` of them.",
       "tenon_status", "step", instance_and(inputs, {{"int32_t", "count"}, {"int32_t", "wanted"}}, outputs),
       [&api](Writer& out) { emit_step(api, out); }});
  all.push_back({"The same for several sequences, whose inputs and outputs lie one after the other.",
                 "tenon_status", "step_batch",
                 instance_and(inputs, {{"const tenon_feed*", "feeds"}, {"int32_t", "feed_count"}}, outputs),
                 [&api](Writer& out) { emit_batch(api, out); }});
}

void add_state(const Api& api, std::vector<Function>& all) {
  const auto add = [&](const char* comment, const char* result, const char* verb,
                       const Parameters& parameters, const char* object, const char* call) {
    all.push_back(
        {comment, result, verb, instance_and(parameters), returns(fmt::format("{}.{}", object, call))});
  };
  add("Tokens fed so far, or -1 for an instance that is not ready.", "int64_t", "position", {}, kCall,
      "position()");
  add("Goes back to position 0.", "tenon_status", "reset", {}, kCall,
      api.interface.prepares ? "encode(rt::encode)" : "rewind(0)");
  add("Goes back to an earlier position, unless a ring has overwritten what comes before it.", "tenon_status",
      "rewind", {{"int64_t", "position"}}, api.plan.straight_line ? kTransfer : kCall,
      api.plan.straight_line ? "rewind_and_clear(position)" : "rewind(position)");
  add("Becomes a copy of the state `from`. `common` is 0, or counts first tokens that both were fed.",
      "tenon_status", "fork", {{"const void*", "from"}, {"int64_t", "common"}}, kTransfer,
      "fork(from, common)");
  add("Goes on from the state `trunk` and reads its tokens in place, for as long as that does not change.",
      "tenon_status", "branch", {{"void*", "trunk"}}, kTransfer, "branch(trunk)");
  add("The bytes that `save` would write now, or 0 for an instance that is not ready.", "size_t",
      "saved_bytes", {}, kTransfer, "saved_bytes()");
  add("Writes the sequence as bytes that can be stored.", "tenon_status", "save",
      {{"void*", "memory"}, {"size_t", "bytes"}}, kTransfer, "save(memory, bytes)");
  add("Becomes the sequence that `save` wrote for the same weights.", "tenon_status", "restore",
      {{"const void*", "memory"}, {"size_t", "bytes"}}, kTransfer, "restore(memory, bytes)");
}

int vocabulary(const Api& api) { return vocabulary_of(api.plan.graph, api.interface.step.inputs[0]); }

std::set<int> suppressed_ids(const Api& api) {
  std::set<int> ids;
  std::ranges::copy_if(api.plan.graph.settings.suppress.span(), std::inserter(ids, ids.end()),
                       [&](int id) { return id >= 0 && id < vocabulary(api); });
  return ids;
}

void emit_ids(std::string_view member, std::string_view array, const auto& ids, Writer& out) {
  if (ids.empty()) return;
  out.line("static constexpr int32_t {}[] = {{{}}};", array, fmt::join(ids, ", "));
  out.line("decoder.{} = {{{}, {}}};", member, array, ids.size());
}

void emit_lean_decoder(const Api& api, Writer& out) {
  const Graph& graph = api.plan.graph;
  const std::vector<int> encoded = api.interface.whole.ports();
  const auto set = [&](std::string_view member, const std::string& value) {
    out.line("decoder.{} = {};", member, value);
  };
  out.line("tenon_decoder decoder{{}};");
  set("vocabulary", api.macro(api.names.value(api.interface.step.inputs[0]) + "_vocabulary"));
  for (const char* name : {"context", "chunk", "state_bytes", "branch_bytes"}) set(name, api.macro(name));
  set("rewind_tokens", api.macro("rewind"));
  if (api.interface.has_whole) set("start_token", api.macro("start_token"));
  emit_ids("eos", "kEos", graph.settings.eos.span(), out);
  emit_ids("suppress", "kSuppress", suppressed_ids(api), out);
  set("passes", fmt::format("rt::RowPasses<{}>::all()", vocabulary(api)));
  if (encoded.size() == 1 && graph[encoded[0]].op == Op::kTokens && api.interface.whole.axes.size() == 1) {
    set("encode", api.function("encode"));
  }
  for (const char* verb : {"step_batch", "position", "rewind"}) set(verb, api.function(verb));
  out.line("return decoder;");
}

void add_decoding(const Api& api, std::vector<Function>& all) {
  all.push_back({"Picks the likeliest token that is not suppressed, from one row of logits.",
                 "tenon_status",
                 "greedy",
                 {{"const float*", "logits"}, {"int32_t*", "token"}},
                 returns(fmt::format("rt::pick_greedy<{}>(logits, {{{}}}, token)", vocabulary(api),
                                     fmt::join(suppressed_ids(api), ", ")))});
  all.push_back({"This model, for the functions of runtime/decoding/decoding.h.",
                 "tenon_decoder",
                 "decoder",
                 {},
                 [&api](Writer& out) {
                   out.line("tenon_decoder decoder = {}();", api.function("lean_decoder"));
                   for (const char* verb : {"fork", "branch"})
                     out.line("decoder.{} = {};", verb, api.function(verb));
                   out.line("return decoder;");
                 }});
  all.push_back({"The same without `fork` and `branch`, so that a program with one sequence links less.",
                 "tenon_decoder",
                 "lean_decoder",
                 {},
                 [&api](Writer& out) { emit_lean_decoder(api, out); }});
}

}  // namespace

std::string Function::signature(const Api& api) const {
  std::string listed;
  for (const Parameter& parameter : parameters) {
    listed += fmt::format("{}{} {}", listed.empty() ? "" : ", ", parameter.type, parameter.name);
  }
  return fmt::format("{} {}({})", result, api.function(verb), listed.empty() ? "void" : listed);
}

std::vector<Function> functions_of(const Api& api) {
  std::vector<Function> all;
  add_start(api, all);
  if (api.interface.has_whole) all.push_back(whole(api));
  if (api.interface.has_step) {
    add_steps(api, all);
    add_state(api, all);
  }
  if (api.interface.generates) add_decoding(api, all);
  return all;
}

}  // namespace tenon::codegen
