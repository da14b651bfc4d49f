// The input is a saved state. Each model gets it as it is, and then forged to pass for one of its own.
#include "runtime/image.h"
#include "tests/fuzz/models.h"

namespace tenon::fuzz {
namespace {

// The offsets in docs/formats.md.
constexpr std::size_t kSizeOffset = 40;
constexpr std::size_t kChecksumOffset = 48;
constexpr std::size_t kLine = layout::kLineBytes;

std::string saved(const Machine& machine) {
  const Area bytes(machine.model.saved_bytes(&machine.instance));
  require(machine.run(machine.model.save, bytes.data(), bytes.size()) == TENON_OK, "a state can be saved");
  return std::string(bytes.bytes());
}

tenon_status restore(const Machine& machine, std::string_view bytes) {
  return machine.run(machine.model.restore, Area(bytes).data(), bytes.size());
}

/// `input` with the model's identity, and whichever size and checksum get it past those checks, if any do.
std::string forged(const Machine& machine, std::string_view input) {
  std::string bytes(input);
  bytes.resize(machine.state.size() + kLine);
  const std::string own = saved(machine);
  own.copy(bytes.data(), kSizeOffset);
  // The second line counts from the model's own, or few inputs would state an encoded length that fits.
  for (std::size_t i = kLine; i < 2 * kLine; ++i) bytes[i] = static_cast<char>(bytes[i] ^ own[i]);
  layout::Checksum checksum;
  for (std::uint64_t size = 2 * kLine; size <= bytes.size(); size += kLine) {
    checksum.add(reinterpret_cast<const std::uint8_t*>(&bytes[size - kLine]), kLine);
    const std::uint64_t value = checksum.value();
    std::memcpy(&bytes[kSizeOffset], &size, sizeof(size));
    std::memcpy(&bytes[kChecksumOffset], &value, sizeof(value));
    if (machine.model.restore(&machine.instance, bytes.data(), size) != TENON_DAMAGED_STATE) {
      return bytes.substr(0, size);
    }
  }
  return bytes;
}

/// Whatever was accepted must then behave as a state that the model made itself.
void use(Machine& machine, int count, int back) {
  const Model& model = machine.model;
  const std::string first = saved(machine);
  Machine twin(model, model.image);
  require(twin.run(model.init) == TENON_OK && restore(twin, first) == TENON_OK, "what was saved opens");
  require(saved(twin) == first, "saving and restoring changes nothing");

  const std::int64_t position = model.position(&machine.instance);
  const tenon_status status = machine.step(count);
  require(status == TENON_OK || status == TENON_CONTEXT_FULL || status == TENON_NOT_ENCODED, "it steps");
  require(model.position(&machine.instance) == position + (status == TENON_OK ? count : 0), "it counts");
  machine.run(model.rewind, model.position(&machine.instance) - back);
  machine.step(1);
  require(restore(twin, saved(machine)) == TENON_OK, "what was saved after more steps opens");
}

}  // namespace

void check(std::string_view input) {
  // The input's length picks the steps, so that all of its bytes stay a saved state.
  const auto count = static_cast<int>(1 + (input.size() % kIds.size()));
  const auto back = static_cast<int>(input.size() / kIds.size() % 16);
  for (const Model& model : kModels) {
    Machine machine(model, model.image);
    require(machine.start() == TENON_OK, "the model starts");
    if (restore(machine, input) == TENON_OK || restore(machine, forged(machine, input)) == TENON_OK) {
      use(machine, count, back);
    }
  }
}

}  // namespace tenon::fuzz
