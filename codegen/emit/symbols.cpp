#include "codegen/emit/symbols.h"

#include <algorithm>
#include <utility>

namespace tenon::codegen {
namespace {

std::string_view spelling(layout::Format format) {
  constexpr std::string_view kNames[] = {"kF32",   "kWideF16", "kWideBf16", "kBf16",
                                         "kInt16", "kInt8",    "kInt4"};
  return kNames[std::to_underlying(format)];
}

}  // namespace

std::string offset_of(const Place& place) {
  return place.stride == 0 ? std::to_string(place.offset)
                           : fmt::format("{} + layer * {}", place.offset, place.stride);
}

std::string initialiser_of(const layout::Cache& cache) {
  return fmt::format(
      "{{.bits = {}, .heads = {}, .key_width = {}, .value_width = {}, .block_slots = {}, .blocks = {}{}}}",
      cache.bits, cache.heads, cache.key_width, cache.value_width, cache.block_slots, cache.blocks,
      cache.sinks > 0 ? fmt::format(", .sinks = {}", cache.sinks) : "");
}

bool Symbols::is_per_sequence(int node) const {
  return stage_ == Rate::kToken && plan_.fusion.role[node] == Role::kRoot &&
         plan_.memory.places.at(node).area == Area::kState;
}

bool Symbols::is_new(const std::string& name) {
  if (std::ranges::any_of(scopes_,
                          [&](const std::set<std::string>& scope) { return scope.contains(name); })) {
    return false;
  }
  scopes_.back().insert(name);
  return true;
}

const std::string& Symbols::value(int node) {
  const std::string& name = names_.value(node);
  if (!is_new(name)) return name;
  if (plan_.rates.is_constant(node)) {
    due_[{Group::kWeights, name}].line("const float* {} = floats({});  // {}", name,
                                       address(plan_.weights.of(node).place),
                                       to_string(plan_.graph[node].shape));
  } else if (plan_.fusion.role[node] == Role::kRoot) {
    declare_stored(node, name);
  }
  return name;
}

void Symbols::declare_stored(int node, const std::string& name) {
  const Place& place = plan_.memory.places.at(node);
  if (place.area != Area::kState && place.area != Area::kScratch) return;
  const Shape& shape = plan_.graph[node].shape;
  Writer& due = due_[{Group::kValues, name}];
  const std::string_view first_row = place.chunked ? ", chunk.begin" : "";
  switch (plan_.graph[node].op) {
    case Op::kPack: {
      const std::int64_t stacked = stacked_rows(shape);
      return due.line("const PackedRows<{}> {}{{{}{}{}}};  // {}", plan_.weights.of(node).matrix.row_bytes(),
                      name, address(place), first_row,
                      place.chunked && stacked > 1 ? fmt::format(" * {}", stacked) : "", to_string(shape));
    }
    case Op::kHistory: {
      const int slots = shape.features[0].extent;
      return due.line("const History<{}, {}> {}{{{}}};  // {}", shape.width() / slots, slots, name,
                      offset_of(place), to_string(shape));
    }
    case Op::kCache:
      due.line("constexpr Cache {}_layout{};", name, initialiser_of(plan_.tiles.caches.at(node)));
      return due.line("const KvCache{3}<{0}_layout> {0}{{{1}}};  // {2}", name,
                      is_per_sequence(node) ? offset_of(place) : address(place), to_string(shape),
                      is_per_sequence(node) ? "s" : "");
    default:
      if (is_per_sequence(node)) {
        return due.line("const EncodedRow {}{{{}}};  // {}", name, offset_of(place), to_string(shape));
      }
      return due.line("const Buffer<{}> {}{{floats({}){}}};  // {}", shape.width(), name, address(place),
                      first_row, to_string(shape));
  }
}

const std::string& Symbols::matrix(int node) {
  const std::string& name = names_.matrix(node);
  const WeightEntry& entry = plan_.weights.of(node);
  if (is_new(name)) {
    due_[{Group::kWeights, name}].line("const Weights<Format::{}, {}, {}> {}{{{}}};",
                                       spelling(entry.matrix.format), entry.matrix.inputs,
                                       entry.matrix.panels, name, address(entry.place));
  }
  return name;
}

std::string Symbols::row_of(int node, const std::string& row) {
  const std::string& name = value(node);
  if (plan_.rates.is_constant(node)) return name;
  if (is_per_sequence(node)) {
    return fmt::format("{}.of(pass.tokens[{}]){}", name, row,
                       plan_.graph[node].op == Op::kHistory ? ".values" : "");
  }
  if (is_scalar(node)) return "&" + name;
  const Area area =
      plan_.fusion.role[node] == Role::kRoot ? plan_.memory.places.at(node).area : Area::kCaller;
  if (area == Area::kStack || area == Area::kThread) return name;
  return fmt::format("{}[{}]", name, plan_.graph[node].shape.has_tokens() ? row : "0");
}

std::string Symbols::rows(Axis tokens) {
  if (tokens.extent == 0) return "{0, 1}";
  if (tokens == plan_.graph.streamed) return "rows";
  const std::string& name = names_.axis(tokens);
  if (is_new(name)) {
    due_[{Group::kRows, name}].line("const Rows {}{{0, pass.header().lengths[{}]}};", name,
                                    plan_.axes.place_of(tokens));
  }
  return name;
}

bool Symbols::is_scalar(int node) const {
  return plan_.fusion.role[node] == Role::kRoot && plan_.memory.places.at(node).area == Area::kStack &&
         plan_.graph[node].shape.width() == 1;
}

std::string Symbols::address(const Place& place) {
  const std::string_view base = place.area == Area::kWeights   ? "pass.weights"
                                : place.area == Area::kState   ? "pass.state"
                                : place.area == Area::kScratch ? "pass.scratch"
                                                               : "own";
  return place.offset == 0 && place.stride == 0 ? std::string(base)
                                                : fmt::format("{} + {}", base, offset_of(place));
}

void Symbols::declare(Writer& out) {
  for (const auto& [key, lines] : std::exchange(due_, {})) out.append(lines);
}

}  // namespace tenon::codegen
