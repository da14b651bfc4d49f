#include "cli/state_file.h"

#include <array>

#include "cli/interrupt.h"
#include "codegen/hash.h"

namespace tenon::cli {
namespace {

/// The ids follow, and then what NAME_save wrote, which has a checksum of its own.
struct Header {
  std::array<char, 8> magic{'T', 'E', 'N', 'O', 'N', 'R', 'U', 'N'};
  std::uint32_t version = 1;
  std::uint32_t tokens = 0;
  std::uint64_t ids_hash = 0;
};

std::uint64_t hash_of(std::span<const std::int32_t> ids) {
  return codegen::stable_hash({reinterpret_cast<const char*>(ids.data()), ids.size_bytes()});
}

/// None for a file that is absent or empty.
std::optional<Header> read_header(const fs::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  const codegen::InputFile file(path);
  if (file.size() == 0) return std::nullopt;
  Header header{.magic = {}};
  if (file.size() >= sizeof(header)) file.read(0, std::as_writable_bytes(std::span(&header, 1)));
  if (header.magic != Header().magic) {
    throw Error("{} is not a saved state, and --state would overwrite it\n  choose another name",
                path.string());
  }
  return header;
}

}  // namespace

void restore_state(const fs::path& file, Session& session, host::TextPipeline& pipeline) {
  const std::optional<Header> header = read_header(file);
  if (!header) {
    const codegen::OutputFile trial(file);  // A folder that is missing should not cost a whole run.
    return;
  }
  const auto require = [&](tenon_status status) {
    if (status == TENON_OK) return;
    throw Error("{}: {}\n  delete that file, or choose another name", file.string(),
                tenon_status_text(status));
  };
  if (header->version != Header().version) require(TENON_STATE_VERSION);
  const host::Mapping mapping(file);
  const auto* bytes = static_cast<const std::byte*>(mapping.data());
  const std::size_t start = sizeof(Header) + (sizeof(std::int32_t) * header->tokens);
  if (start >= mapping.size()) require(TENON_DAMAGED_STATE);
  const std::span ids(reinterpret_cast<const std::int32_t*>(bytes + sizeof(Header)), header->tokens);
  if (hash_of(ids) != header->ids_hash) require(TENON_DAMAGED_STATE);
  require(session.restore({bytes + start, mapping.size() - start}));
  if (pipeline.model().decoder.position(&session.instance()) != std::ssize(ids)) require(TENON_DAMAGED_STATE);
  pipeline.adopt(ids);
}

void save_state(const fs::path& file, Session& session, const host::TextPipeline& pipeline) {
  const InterruptScope scope;
  read_header(file);
  const std::vector<std::byte> state = session.save();
  const std::span<const std::int32_t> ids = pipeline.fed();
  const Header header{.tokens = static_cast<std::uint32_t>(ids.size()), .ids_hash = hash_of(ids)};
  codegen::OutputFile output(file);
  output.write(0, std::as_bytes(std::span(&header, 1)));
  output.write(sizeof(header), std::as_bytes(ids));
  output.write(sizeof(header) + ids.size_bytes(), state);
  output.commit();
}

}  // namespace tenon::cli
