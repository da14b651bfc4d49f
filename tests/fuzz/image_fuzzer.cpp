// The input is a weight image. Each model gets it as it is, and then with its checksum repaired.
#include <cmath>

#include "runtime/image.h"
#include "tests/fuzz/models.h"

namespace tenon::fuzz {
namespace {

using layout::ImageHeader;

void repair_checksum(const Machine& machine) {
  layout::Checksum checksum;
  checksum.add(reinterpret_cast<const std::uint8_t*>(machine.weights.data()) + sizeof(ImageHeader),
               machine.model.needs.weights_bytes - sizeof(ImageHeader));
  reinterpret_cast<ImageHeader*>(machine.weights.data())->checksum = checksum.value();
}

void use(Machine& machine) {
  require(machine.step(2) == TENON_OK, "an accepted image runs");
  std::int32_t token = -1;
  const tenon_status status = machine.model.greedy(machine.logits.data(), &token);
  require(status == TENON_NOT_FINITE || (status == TENON_OK && std::isfinite(machine.logits.at(token))),
          "a result that is not finite is a status, never a token");
}

}  // namespace

void check(std::string_view input) {
  for (const Model& model : kModels) {
    Machine machine(model, input);
    const bool accepted = machine.run(model.init) == TENON_OK;
    if (input.size() < model.needs.weights_bytes) {
      require(!accepted, "an image that is cut short is refused");
      continue;
    }
    repair_checksum(machine);
    require(!accepted || machine.weights.bytes() == input, "an image with a wrong checksum is refused");
    if (machine.start() != TENON_OK) continue;
    use(machine);

    const std::size_t payload = model.needs.weights_bytes - sizeof(ImageHeader);
    machine.weights.data()[sizeof(ImageHeader) + (std::hash<std::string_view>()(input) % payload)] ^= 1;
    require(machine.run(model.init) == TENON_DAMAGED_IMAGE, "one changed bit is caught");
  }
}

}  // namespace tenon::fuzz
