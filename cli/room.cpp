#include "cli/room.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "host/control_groups.h"

namespace tenon::cli {
namespace {

// A shorter context would be no remedy.
constexpr int kLeastContext = 128;

std::uint64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

std::uint64_t memory_bytes() {
  std::uint64_t bytes = sysconf(_SC_PHYS_PAGES) * page_bytes();
  for (const fs::path& group : host::control_groups("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (std::uint64_t limit = 0; std::ifstream(group / name) >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes - (bytes / 16);  // The system and this command need some too.
}

std::uint64_t free_address_bytes() {
  constexpr rlim_t kUsualAddresses = rlim_t{1} << 46;  // The largest gap in those of x86-64 is a little more.
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > kUsualAddresses) return kUsualAddresses;
  std::uint64_t used_pages = 0;
  std::ifstream("/proc/self/statm") >> used_pages;
  return limit.rlim_cur - std::min<std::uint64_t>(limit.rlim_cur, used_pages * page_bytes());
}

std::uint64_t image_bytes(const codegen::Plan& plan, const ModelFlags& /*flags*/) {
  return plan.weights.bytes;
}

/// The weights, the scratch and a state of `state_bytes` for each sequence.
std::uint64_t bytes_to_run(const codegen::Plan& plan, const ModelFlags& flags, std::uint64_t state_bytes) {
  const std::uint64_t sequences = flags.workload.sequences;
  return plan.weights.bytes + tenon_scratch_bytes(plan.needs(), flags.threads) +
         (sequences * std::min(state_bytes, UINT64_MAX / 2 / sequences));
}

std::uint64_t mapped_bytes(const codegen::Plan& plan, const ModelFlags& flags) {
  return bytes_to_run(plan, flags.feeding({}), plan.memory.state_bytes);
}

std::uint64_t touched_bytes(const codegen::Plan& plan, const ModelFlags& flags) {
  std::uint64_t bytes = plan.memory.state_bytes;
  for (const layout::Region& region : plan.state.regions) {
    const layout::Cache& cache = region.cache;
    if (region.encoded || cache.heads == 0 || flags.workload.tokens >= cache.slots()) continue;
    const int empty_blocks =
        cache.blocks - layout::divide_up(static_cast<int>(flags.workload.tokens), cache.block_slots);
    bytes -= cache.block_bytes() * empty_blocks * cache.heads * region.passes;
  }
  return bytes_to_run(plan, flags, bytes);
}

const Room* first_too_small(const std::vector<Room>& rooms, const codegen::Plan& plan,
                            const ModelFlags& flags) {
  const auto room =
      std::ranges::find_if(rooms, [&](const Room& each) { return each.taken(plan, flags) > each.bytes; });
  return room == rooms.end() ? nullptr : &*room;
}

/// The flags that make the model fit at the highest precision, if any do.
std::optional<std::string> flags_that_fit(const std::vector<Room>& rooms, const codegen::Plan& plan,
                                          const Model& model, const ModelFlags& flags) {
  for (auto level = static_cast<std::size_t>(plan.precision); level < std::size(kPrecisionNames); ++level) {
    codegen::Options options = flags.options;
    options.precision = static_cast<Precision>(level);
    const auto fits = [&] {
      return first_too_small(rooms, compile(model.graph, options, *model.weights), flags) == nullptr;
    };
    std::string flag = fmt::format("--precision {}", kPrecisionNames[level]);
    if (fits()) return flag;
    for (unsigned context = plan.context; context > kLeastContext;) {
      context = std::bit_floor(context - 1);
      options.context = context;
      if (fits()) return fmt::format("{} --context {}", flag, context);
    }
  }
  return std::nullopt;
}

}  // namespace

Room room_in_memory() { return {"memory", memory_bytes(), touched_bytes}; }

std::vector<Room> rooms_to_run() {
  return {room_in_memory(), {"address space", free_address_bytes(), mapped_bytes}};
}

Room room_on_disk(const fs::path& folder) {
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(existing)) existing = existing.parent_path();
  std::error_code unknown;
  const fs::space_info space = fs::space(existing, unknown);
  // Some file systems in user space give no figures.
  return {"free space in " + folder.string(), unknown || space.capacity == 0 ? UINT64_MAX : space.available,
          image_bytes};
}

void require_room(const std::vector<Room>& rooms, const codegen::Plan& plan, const Model& model,
                  const ModelFlags& flags) {
  const Room* room = first_too_small(rooms, plan, flags);
  if (room == nullptr) return;
  constexpr std::uint64_t kMegabyte = 1'000'000;
  const auto [tokens, sequences] = flags.workload;
  const std::optional<std::string> fitting = flags_that_fit(rooms, plan, model, flags);
  std::string use;
  std::string remedy =
      fitting ? *fitting + " would fit"
              : fmt::format("no precision would fit: use a smaller model{}, or give it more room",
                            flags.options.context ? " or --context" : "");
  if (room->taken(plan, flags.feeding({})) <= room->bytes) {
    use = fmt::format(" for {} tokens", tokens);
    if (sequences > 1) use += fmt::format(" in each of {} sequences", sequences);
    remedy = fitting ? "ask for fewer, or pass " + *fitting : "ask for fewer";
  }
  throw Error("{} needs {} MB of {}{} at the precision {}, and there are {} MB\n  {}", flags.model,
              (room->taken(plan, flags) + kMegabyte - 1) / kMegabyte, room->name, use,
              codegen::name_of(plan.precision), room->bytes / kMegabyte, remedy);
}

void require_room_for_outputs(double elements, std::size_t sequences, const fs::path& inputs) {
  // They are held as floats until the end, and those of the running sequence also as floats and doubles.
  const double running = elements / static_cast<double>(sequences);
  const double bytes = (elements * sizeof(float)) + (running * (sizeof(float) + sizeof(double)));
  const auto room = static_cast<double>(memory_bytes());
  if (bytes <= room) return;
  throw Error("the outputs for {} need {:.0f} MB of memory, and there are {:.0f} MB\n  evaluate it in parts",
              inputs.string(), bytes / 1e6, room / 1e6);
}

}  // namespace tenon::cli
