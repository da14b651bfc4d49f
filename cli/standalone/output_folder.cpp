#include "cli/standalone/output_folder.h"

#include <algorithm>
#include <array>
#include <bit>

#include "codegen/emit/api.h"
#include "runtime/image.h"

namespace tenon::cli {
namespace {

constexpr std::size_t kMarkedBytes = 256;

bool has_mark(std::string_view text, std::string_view mark) {
  return text.substr(0, kMarkedBytes).contains(mark);
}

bool is_own(const fs::path& path) {
  if (!fs::is_regular_file(path)) return false;
  const codegen::InputFile file(path);
  const std::string start = file.text(0, std::min<std::uint64_t>(file.size(), kMarkedBytes));
  const auto magic = std::bit_cast<std::array<char, 8>>(layout::kImageMagic);
  return start.starts_with(std::string_view(magic.data(), magic.size())) ||
         has_mark(start, codegen::kGeneratedMark) || has_mark(start, kCopiedMark);
}

}  // namespace

void require_replaceable(const fs::path& path, std::string_view signature) {
  if (!fs::exists(fs::symlink_status(path)) || is_own(path)) return;
  if (!signature.empty() && codegen::read_file(path).contains(signature)) return;
  throw Error(
      "{} exists and Tenon did not write it\n"
      "  move it away, or choose another folder with -o or another --name",
      path.string());
}

void write_files(const fs::path& folder, const Files& files) {
  for (const auto& [name, text] : files) {
    const fs::path path = folder / name;
    if (has_mark(text, kCopiedMark) && fs::exists(path) && codegen::read_file(path) == text) continue;
    fs::create_directories(path.parent_path());
    codegen::write_file(path, text);
  }
}

void remove_own(const fs::path& path) {
  if (is_own(path)) fs::remove(path);
}

}  // namespace tenon::cli
