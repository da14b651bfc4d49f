// Whether a model fits this machine, asked before anything is compiled or packed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/model.h"
#include "codegen/plan.h"

namespace tenon::cli {

struct Room {
  std::string name;
  std::uint64_t bytes;
  std::uint64_t (*taken)(const codegen::Plan& plan, const ModelFlags& flags);
};

/// For the weights, the scratch, and the states of the flags' workload.
Room room_in_memory();

/// Memory and address space, within this process's limits.
std::vector<Room> rooms_to_run();

/// The free space for a weight image in `folder`, which need not exist yet.
Room room_on_disk(const fs::path& folder);

/// Throws unless `plan` fits every room. The error names the precision, and the context, that would.
void require_room(const std::vector<Room>& rooms, const codegen::Plan& plan, const Model& model,
                  const ModelFlags& flags);

/// Throws unless memory holds the outputs for a file of inputs, which have so many elements in all.
void require_room_for_outputs(double elements, std::size_t sequences, const fs::path& inputs);

}  // namespace tenon::cli
