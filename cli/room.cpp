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

const Room* first_too_small(const std::vector<Room>& rooms, const codegen::Plan& plan) {
  const auto room =
      std::ranges::find_if(rooms, [&](const Room& each) { return each.taken(plan.needs()) > each.bytes; });
  return room == rooms.end() ? nullptr : &*room;
}

/// The flags that make the model fit at the highest precision.
std::string remedy(const std::vector<Room>& rooms, const codegen::Plan& plan, const Model& model,
                   const codegen::Options& given) {
  for (auto level = static_cast<std::size_t>(plan.precision); level < std::size(kPrecisionNames); ++level) {
    codegen::Options options = given;
    options.precision = static_cast<Precision>(level);
    const auto fits = [&] {
      return first_too_small(rooms, compile(model.graph, options, *model.weights)) == nullptr;
    };
    const std::string flag = fmt::format("--precision {}", kPrecisionNames[level]);
    if (fits()) return flag + " would fit";
    for (unsigned context = plan.context; context > kLeastContext;) {
      context = std::bit_floor(context - 1);
      options.context = context;
      if (fits()) return fmt::format("{} --context {} would fit", flag, context);
    }
  }
  return fmt::format("no precision would fit: use a smaller model{}, or give it more room",
                     given.context ? " or --context" : "");
}

}  // namespace

// A state takes memory only as far as tokens are fed, and trained contexts are often far longer than that.
std::vector<Room> rooms_to_run() {
  return {
      {"memory", memory_bytes(),
       [](const tenon_needs& needs) -> std::uint64_t { return needs.weights_bytes + needs.scratch_bytes; }},
      {"address space", free_address_bytes(), [](const tenon_needs& needs) -> std::uint64_t {
         return needs.weights_bytes + needs.scratch_bytes + needs.state_bytes;
       }}};
}

Room room_on_disk(const fs::path& folder) {
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(existing)) existing = existing.parent_path();
  std::error_code unknown;
  const fs::space_info space = fs::space(existing, unknown);
  // Some file systems in user space give no figures.
  return {"free space in " + folder.string(), unknown || space.capacity == 0 ? UINT64_MAX : space.available,
          [](const tenon_needs& needs) -> std::uint64_t { return needs.weights_bytes; }};
}

void require_room(const std::vector<Room>& rooms, const codegen::Plan& plan, const Model& model,
                  const ModelFlags& flags) {
  const Room* room = first_too_small(rooms, plan);
  if (room == nullptr) return;
  constexpr std::uint64_t kMegabyte = 1'000'000;
  throw Error("{} needs {} MB of {} at the precision {}, and there are {} MB\n  {}", flags.model,
              (room->taken(plan.needs()) + kMegabyte - 1) / kMegabyte, room->name,
              kPrecisionNames[static_cast<int>(plan.precision)], room->bytes / kMegabyte,
              remedy(rooms, plan, model, flags.options));
}

}  // namespace tenon::cli
