#include "codegen/passes/regions.h"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/hash.h"

namespace tenon::codegen {
namespace {

using layout::Region;

Region region_of(const Plan& plan, int value) {
  const Node& node = plan.graph[value];
  const Place& place = plan.memory.places.at(value);
  Region region{.offset = place.offset,
                .stride = place.stride,
                .passes = plan.graph.passes_of(plan.rates.runs_in[value]),
                .encoded = plan.rates.rate[value] == Rate::kEncode};
  if (!region.encoded) region.window = node.attributes.window;
  if (node.op == Op::kCache) {
    region.cache = plan.tiles.caches.at(value);
    if (region.encoded) region.axis = plan.axes.place_of(node.shape.tokens);
  } else {
    region.row_slots = node.op == Op::kHistory ? node.shape.features[0].extent : 1;
    region.row_bytes = static_cast<int>(node.shape.width() / region.row_slots * sizeof(float));
  }
  return region;
}

Region sinks_of(Region region) {
  region.offset += region.cache.block_offset(0, region.cache.blocks);
  region.window = 0;
  region.limit = region.cache.sinks;
  region.cache.blocks = 1;
  return region;
}

layout::Stream stream_of(const Plan& plan, const std::vector<Region>& regions) {
  layout::Stream stream{.chunk = plan.chunk, .context = plan.context};
  for (const Region& region : regions) {
    const bool is_cache = region.cache.heads != 0;
    const int slots = is_cache ? region.cache.slots() : region.row_slots;
    if (region.window == 0 || (plan.context != 0 && slots >= plan.context)) continue;
    // A narrow value clears the slot after its own.
    const int intact = region.cache.bits == 16 ? slots - 1 : slots;
    const bool first = stream.first_wrap == 0;
    stream.first_wrap = first ? intact + 1 : std::min(stream.first_wrap, intact + 1);
    stream.rewind = std::min(first ? intact : stream.rewind, intact - region.window + 1);
  }
  return stream;
}

}  // namespace

StateDescription describe_state(const Plan& plan) {
  StateDescription state;
  std::string contents;
  for (const auto& [value, place] : plan.memory.places) {
    if (place.area != Area::kState || plan.graph[value].op == Op::kRepeat) continue;
    const Region region = state.regions.emplace_back(region_of(plan, value));
    const layout::Cache& cache = region.cache;
    if (cache.sinks > 0) state.regions.push_back(sinks_of(region));
    contents += fmt::format("{} {} {} {} {} {} {} {} {} {}\n", region.passes, region.encoded, region.axis,
                            region.window, region.row_bytes, cache.bits, cache.heads, cache.key_width,
                            cache.value_width, cache.sinks);
  }
  state.contents = stable_hash(contents);
  state.stream = stream_of(plan, state.regions);
  return state;
}

}  // namespace tenon::codegen
