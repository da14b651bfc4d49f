#include "cli/standalone/cross_compiler.h"

#include <fmt/ranges.h>

#include "cli/cache.h"
#include "cli/environment.h"
#include "cli/output.h"
#include "cli/process.h"
#include "cli/standalone/copies.h"
#include "cli/standalone/object_file.h"
#include "cli/toolchain.h"

namespace tenon::cli {

std::optional<CrossCompiler> CrossCompiler::find(const codegen::Target& target, bool for_budget) {
  if (!target.name.starts_with("cortex-m")) return std::nullopt;
  const std::string chosen = environment("TENON_CROSS_CXX");
  if (const auto program = find_program(chosen.empty() ? target.compiler : chosen)) {
    return CrossCompiler(*program, target.flags);
  }
  if (!chosen.empty()) throw Error("TENON_CROSS_CXX names {}, which is not on the PATH", chosen);
  if (for_budget) {
    throw Error(
        "a budget counts code and stack, which needs {} on the PATH\n  install it, name one in "
        "TENON_CROSS_CXX, or drop --ram and --flash",
        target.compiler);
  }
  note("code and stack are not counted, since {} is not on the PATH", target.compiler);
  return std::nullopt;
}

std::optional<codegen::Compiled> CrossCompiler::measure(const codegen::Api& api) const {
  const tenon_needs needs = api.plan.needs();
  if (needs.weights_bytes + needs.state_bytes + needs.scratch_bytes > INT32_MAX) return std::nullopt;

  // One file, in place of two that would have to lie side by side.
  std::string text = codegen::emit_source(api);
  const std::string include = fmt::format("#include \"{}.h\"", api.name);
  text.replace(text.find(include), include.size(), codegen::emit_header(api));
  return measure(text);
}

codegen::Compiled CrossCompiler::measure(const std::string& text) const {
  // Highway may lie among the host's own headers, which must not hide the target's.
  std::vector<std::string> command{program_,     "-std=c++20", "-I",
                                   tenon_root(), "-idirafter", highway_folder()};
  command.append_range(flags_);
  command.insert(command.end(), {"-w", "-fcallgraph-info=su", "-c", cached_text(text, ".cpp")});
  std::string key = fmt::format("{} {}", command, file_identity(program_));
  for (const fs::path& file : runtime_files()) key += file_identity(file);
  key += file_identity(highway_folder() / "hwy/highway.h");

  const fs::path object = cache_entry("library", key, ".o");
  const fs::path call_graph = cache_entry("library", key, ".ci");
  if (!fs::exists(object) || !fs::exists(call_graph)) {
    const codegen::Draft new_object(object);
    codegen::Draft new_call_graph(object);
    new_call_graph.path = fs::path(new_object.path).replace_extension(".ci");  // As the compiler names it.
    command.insert(command.end(), {"-o", new_object.path});
    if (!run_program(command, "measuring code and stack")) {
      throw Error("{} cannot compile the model\n  set TENON_CROSS_CXX to an arm-none-eabi-g++ 12 or later",
                  program_.string());
    }
    new_call_graph.commit(call_graph);
    new_object.commit(object);
  }
  return measure_object(codegen::read_file(object), codegen::read_file(call_graph));
}

}  // namespace tenon::cli
