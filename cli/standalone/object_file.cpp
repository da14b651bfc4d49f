#include "cli/standalone/object_file.h"

#include <elf.h>

#include <map>
#include <set>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace tenon::cli {
namespace {

// g++ leaves out of a frame's size the four registers that a function may spill to join a split argument.
constexpr std::size_t kUncountedBytes = 16;
// memcpy and its like call nothing, and at most push all registers.
constexpr std::size_t kLibraryFrameBytes = 64;

class ObjectFile {
 public:
  explicit ObjectFile(std::string_view bytes) : bytes_(bytes) {
    const auto header = table<Elf32_Ehdr>(0, sizeof(Elf32_Ehdr)).at(0);
    if (header.e_machine != EM_ARM) throw std::logic_error("the object is not for a Cortex-M");
    sections_ = table<Elf32_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf32_Shdr));
  }

  [[nodiscard]] std::size_t flash_bytes() const {
    std::size_t total = 0;
    for (const Elf32_Shdr& section : sections_) {
      if ((section.sh_flags & SHF_ALLOC) == 0) continue;
      total += layout::round_up(section.sh_size, std::max(section.sh_addralign, 1U));
    }
    return total;
  }

  /// From a comment such as "GCC: (Debian 12.2.rel1) 12.2.1 20221205".
  [[nodiscard]] std::string compiler_version() const {
    const std::string_view rest = bytes_.substr(bytes_.find(") ", bytes_.rfind("GCC: (")) + 2);
    return std::string(rest.substr(0, rest.find_first_not_of("0123456789.")));
  }

  [[nodiscard]] std::set<std::string> functions_pointed_to() const {
    std::set<std::string> names;
    for (const Elf32_Shdr& section : sections_) {
      if (section.sh_type != SHT_REL) continue;
      const Elf32_Shdr& symbol_table = sections_.at(section.sh_link);
      const auto symbols = table<Elf32_Sym>(symbol_table.sh_offset, symbol_table.sh_size);
      const std::string_view strings = bytes_.substr(sections_.at(symbol_table.sh_link).sh_offset);
      for (const Elf32_Rel& relocation : table<Elf32_Rel>(section.sh_offset, section.sh_size)) {
        const Elf32_Sym& symbol = symbols.at(ELF32_R_SYM(relocation.r_info));
        const int type = ELF32_R_TYPE(relocation.r_info);
        if (ELF32_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
        if (type != R_ARM_ABS32 && type != R_ARM_THM_MOVW_ABS_NC) continue;
        const std::string_view name = strings.substr(symbol.st_name);
        // The addresses of the C interface are only handed out.
        if (name.starts_with("_Z")) names.emplace(name.substr(0, name.find('\0')));
      }
    }
    return names;
  }

 private:
  template <class Entry>
  [[nodiscard]] std::vector<Entry> table(std::size_t offset, std::size_t bytes) const {
    const std::string_view part = bytes_.substr(offset, bytes);
    std::vector<Entry> entries(part.size() / sizeof(Entry));
    part.copy(reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(Entry));
    return entries;
  }

  std::string_view bytes_;
  std::vector<Elf32_Shdr> sections_;
};

/// Its lines are `node: { title: "file:f" label: "...\n24 bytes (static)" }` and
/// `edge: { sourcename: "file:f" targetname: "g" ... }`.
class CallGraph {
 public:
  CallGraph(std::string_view text, std::set<std::string> pointed_to) : pointed_to_(std::move(pointed_to)) {
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("edge:")) callees_[name(line, "sourcename")].insert(name(line, "targetname"));
      const std::size_t unit = line.rfind(" bytes (");
      if (!line.starts_with("node:") || unit == std::string::npos) continue;
      if (line.substr(unit).starts_with(" bytes (dynamic)")) throw std::logic_error("a frame has no bound");
      frames_[name(line, "title")] = std::stoul(line.substr(line.rfind("\\n", unit) + 2)) + kUncountedBytes;
    }
    if (frames_.empty()) throw std::logic_error("the compiler's call graph has no frames");
  }

  std::size_t deepest() {
    std::size_t most = 0;
    for (const auto& [function, frame] : frames_) most = std::max(most, depth(function));
    return most;
  }

 private:
  static std::string name(const std::string& line, const std::string& field) {
    const std::size_t start = line.find('"', line.find(field + ": \"")) + 1;
    const std::string title = line.substr(start, line.find('"', start) - start);
    return title.substr(title.rfind(':') + 1);
  }

  // Generated code does not recurse, so a chain that comes back to a function is one that never happens.
  std::size_t depth(const std::string& function) {
    const bool indirect = function == "__indirect_call";
    if (!indirect && !frames_.contains(function)) return kLibraryFrameBytes;
    if (!indirect && !chain_.insert(function).second) return 0;
    std::size_t below = 0;
    for (const std::string& callee : indirect ? pointed_to_ : callees_[function]) {
      below = std::max(below, depth(callee));
    }
    chain_.erase(function);
    return below + (indirect ? 0 : frames_.at(function));
  }

  std::set<std::string> pointed_to_;
  std::map<std::string, std::size_t> frames_;
  std::map<std::string, std::set<std::string>> callees_;
  std::set<std::string> chain_;
};

}  // namespace

codegen::Compiled measure_object(std::string_view object, std::string_view call_graph) {
  const ObjectFile file(object);
  return {.code_bytes = file.flash_bytes(),
          .stack_bytes = CallGraph(call_graph, file.functions_pointed_to()).deepest(),
          .compiler_version = file.compiler_version()};
}

}  // namespace tenon::cli
