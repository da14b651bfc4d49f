#include "cli/declaration.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

#include "cli/cache.h"
#include "cli/library.h"
#include "cli/toolchain.h"
#include "codegen/limits.h"

namespace tenon::cli {
namespace {

// Follows the declaration.
constexpr std::string_view kExport = R"(#include "dsl/graph.h"
extern "C" void tenon_graph(tenon::ir::GraphView* view) { *view = graph; }  // A declaration must define `graph`.
#define TENON_QUOTED(...) #__VA_ARGS__
#define TENON_SPELLING(...) TENON_QUOTED(__VA_ARGS__)
)";

/// The name in an include has no escapes, so it takes whichever brackets it does not hold.
std::string include_line(const fs::path& file) {
  const std::string path = fs::absolute(file);
  if (path.find_first_of("\"\r\n") == std::string::npos) return fmt::format("#include \"{}\"\n", path);
  if (path.find_first_of(">\r\n") == std::string::npos) return fmt::format("#include <{}>\n", path);
  throw Error("C++ cannot include a file at the path {:?}\n  rename or move it", path);
}

/// A new header beside a declaration may answer `__has_include`, or hide one of Tenon's. The cache watches
/// only the files that were read, and would miss it, so the source names them.
std::string own_headers(const fs::path& declaration) {
  const fs::path root = tenon_root();
  std::set<std::string> names;
  std::error_code unreadable;
  for (const fs::path& file : fs::directory_iterator(fs::absolute(declaration).parent_path(), unreadable)) {
    if (file.extension() == ".h" || file.extension() == ".hpp") names.insert(file.filename());
  }
  for (const char* folder : {"dsl", "models"}) {
    for (const fs::path& file : fs::recursive_directory_iterator(root / folder)) {
      const fs::path name = file.lexically_relative(root);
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

std::string macro_name(const std::string& define) {
  std::string name = define.substr(0, define.find_first_of("=("));
  const auto is_punctuation = [](unsigned char letter) {
    return letter <= '~' && letter != '_' && std::isalnum(letter) == 0;
  };
  if (std::ranges::any_of(name, is_punctuation)) throw Error("-D {:?} is not a macro's name", name);
  return name;
}

/// `source`, which then does not compile if it gives the macro another value than the command line does.
std::string guarding(const std::string& name, const std::string& source) {
  return fmt::format(R"source(#pragma push_macro("{0}")
{1}#ifdef {0}
constexpr const char* tenon_last_{0} = TENON_SPELLING({0});
#pragma pop_macro("{0}")
static_assert(__builtin_strcmp(tenon_last_{0}, TENON_SPELLING({0})) == 0,
              "-D {0} would change nothing, since the declaration defines it again; put that under #ifndef");
#endif
)source",
                     name, source);
}

/// A mistyped macro would otherwise give the declaration's default.
void require_macros_used(std::span<const fs::path> sources, const std::set<std::string>& names,
                         const ModelFlags& flags) {
  for (const std::string& name : names) {
    // clang misreports a path with a backslash, and that file may use it.
    const auto uses_it = [&](const fs::path& file) {
      return !fs::exists(file) || has_word(codegen::read_file(file), name);
    };
    if (std::ranges::any_of(sources, uses_it)) continue;
    throw Error("-D {} would change nothing, since {} and its headers do not use that name", name,
                flags.model);
  }
}

}  // namespace

Declaration compile_declaration(const fs::path& file, const ModelFlags& flags) {
  require_fresh_command();
  std::vector<std::string> options{"-w"};
  std::set<std::string> macros;
  std::string source = include_line(file).append(kExport) + own_headers(file);
  for (const std::string& define : flags.defines) {
    options.push_back("-D" + define);
    macros.insert(macro_name(define));
  }
  for (const std::string& name : macros) source = guarding(name, source);
  const Library library(cached_text(source, ".cpp"), options, "the declaration of " + flags.model);
  require_macros_used(std::span(library.dependencies()).subspan(1), macros, flags);  // The first is `source`.
  ir::GraphView view;
  library.function<void(ir::GraphView*)>("tenon_graph")(&view);
  Declaration declaration{codegen::import_graph(view), library.dependencies()};
  require_within_limits(declaration.graph, flags.options.context);
  return declaration;
}

}  // namespace tenon::cli
