#include "cli/declaration.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "cli/cache.h"
#include "cli/limits.h"
#include "cli/toolchain.h"

namespace tenon::cli {
namespace {

// Follows the declaration.
constexpr std::string_view kExport = R"(#include "dsl/graph.h"
extern "C" void tenon_graph(tenon::ir::GraphView* view) { *view = graph; }  // A declaration must define `graph`.
)";

/// The name in an include has no escapes, so it takes whichever brackets it does not hold.
std::string include_line(const fs::path& file) {
  const std::string path = fs::absolute(file);
  if (path.find_first_of("\"\r\n") == std::string::npos) return fmt::format("#include \"{}\"\n", path);
  if (path.find_first_of(">\r\n") == std::string::npos) return fmt::format("#include <{}>\n", path);
  throw Error("C++ cannot include a file at the path {:?}\n  rename or move it", path);
}

/// A copy of one of Tenon's headers beside a declaration is included in its place. The cache watches only the
/// files that were read, and would miss a new copy, so the source names them.
std::string own_headers(const fs::path& declaration) {
  const fs::path root = tenon_root();
  std::set<std::string> names;
  for (const char* folder : {"dsl", "models"}) {
    for (const fs::path& file : fs::recursive_directory_iterator(root / folder)) {
      const fs::path name = file.lexically_relative(root);
      std::error_code unreadable;
      if (fs::exists(declaration.parent_path() / name, unreadable)) names.insert(name);
    }
  }
  return fmt::format("// {}\n", names);
}

bool has_word(std::string_view text, std::string_view word) {
  const auto is_letter = [&](std::size_t place) {
    return place < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[place])) != 0 || text[place] == '_');
  };
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_letter(at - 1) && !is_letter(at + word.size())) return true;
  }
  return false;
}

/// A mistyped macro would otherwise give the declaration's default.
void require_macros_used(const std::vector<fs::path>& sources, const ModelFlags& flags) {
  for (const std::string& define : flags.defines) {
    const std::string name = define.substr(0, define.find_first_of("=("));
    const auto uses_it = [&](const fs::path& file) { return has_word(codegen::read_file(file), name); };
    if (std::ranges::any_of(sources, uses_it)) continue;
    throw Error("-D {} would change nothing, since {} and its headers do not use that name", name,
                flags.model);
  }
}

}  // namespace

Declaration compile_declaration(const fs::path& file, const ModelFlags& flags) {
  require_fresh_command();
  std::vector<std::string> options{"-w"};
  for (const std::string& define : flags.defines) options.push_back("-D" + define);
  const std::string source = include_line(file).append(kExport) + own_headers(file);
  const Library library(cached_text(source, ".cpp"), options, "the declaration of " + flags.model);
  require_macros_used(library.dependencies(), flags);
  ir::GraphView view;
  library.function<void(ir::GraphView*)>("tenon_graph")(&view);
  Declaration declaration{codegen::import_graph(view), library.dependencies()};
  require_within_limits(declaration.graph, flags);
  return declaration;
}

}  // namespace tenon::cli
