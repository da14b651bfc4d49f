#include "cli/standalone/copies.h"

#include <algorithm>
#include <sstream>

#include "cli/toolchain.h"
#include "codegen/emit/writer.h"

namespace tenon::cli {
namespace {

/// Most of Highway is a file of operations for each architecture. An unnamed target may be any of Tenon's.
bool serves(std::string_view header, std::string_view target) {
  const auto is_for = [&](std::initializer_list<std::string_view> kinds) {
    return target == "native" || target == "portable" ||
           std::ranges::any_of(kinds, [&](std::string_view kind) { return target.starts_with(kind); });
  };
  const auto is = [&](std::string_view kind) { return header.starts_with(fmt::format("hwy/ops/{}", kind)); };
  if (is("x86")) return is_for({"x86", "avx", "sse"});
  if (is("arm_neon")) return is_for({"neon"});
  if (is("arm_sve")) return is_for({"sve"});
  if (is("wasm_128")) return is_for({"wasm"});
  return !is("wasm_256") && !is("ppc") && !is("rvv") && !is("loongarch");
}

std::vector<std::string> highway_includes(const std::string& text) {
  std::vector<std::string> headers;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find("hwy/");
    if (!line.starts_with("#include") || start == std::string::npos) continue;
    headers.push_back(line.substr(start, line.find_first_of("\">", start) - start));
  }
  return headers;
}

/// `#pragma once` would let a source that uses models from two folders see everything twice.
std::string with_guard(std::string text, const fs::path& name) {
  constexpr std::string_view kOnce = "#pragma once";
  const std::size_t place = text.find(kOnce);
  if (place == std::string::npos) return text;
  const std::string guard = "TENON_COPY_OF_" + codegen::identifier_from(name.string());
  return text.replace(place, kOnce.size(), fmt::format("#ifndef {0}\n#define {0}", guard)) + "\n#endif\n";
}

class Copier {
 public:
  explicit Copier(std::string_view target) : target_(target) {}

  void add(const fs::path& name, const fs::path& original) {
    if (copies.files.contains(name)) return;
    const std::string text = codegen::read_file(original);
    copies.files[name] = fmt::format("/* {} */\n{}", kCopiedMark, with_guard(text, name));
    copies.originals.push_back(original);
    for (const std::string& header : highway_includes(text)) {
      if (serves(header, target_)) add(header, highway_folder() / header);
    }
  }

  Copies copies;

 private:
  std::string_view target_;
};

}  // namespace

std::vector<fs::path> runtime_files() {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::recursive_directory_iterator(tenon_root() / "runtime")) {
    if (file.extension() == ".h" || file.extension() == ".cpp") files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

std::string decoding_source() {
  // Designated initialisers leave fields out on purpose.
  std::string source = "#pragma GCC diagnostic ignored \"-Wmissing-field-initializers\"\n";
  for (const fs::path& file : runtime_files()) {
    if (file.extension() != ".cpp") continue;
    source += fmt::format("#include \"{}\"\n", file.lexically_relative(tenon_root()).string());
  }
  return source;
}

Copies copies_for(std::string_view target) {
  Copier copier(target);
  for (const fs::path& file : runtime_files()) copier.add(file.lexically_relative(tenon_root()), file);
  copier.add("runtime/LICENSE", tenon_root() / "LICENSE");
  copier.add("hwy/LICENSE", highway_licence());
  return std::move(copier.copies);
}

}  // namespace tenon::cli
