#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/model.h"
#include "cli/toolchain.h"
#include "codegen/emit/api.h"
#include "codegen/targets.h"
#include "codegen/weights/packer.h"

namespace tenon::cli {
namespace {

/// Throws if `path` exists and does not hold `mark` near its start.
void require_ours(const fs::path& path, std::string_view mark) {
  if (!fs::exists(path)) return;
  const codegen::InputFile file(path);
  if (file.text(0, std::min<std::uint64_t>(file.size(), 256)).find(mark) != std::string::npos) return;
  throw Error(
      "{} exists and Tenon did not write it\n  move it away, or choose another folder with -o or another "
      "--name",
      path.string());
}

}  // namespace

void gen(const ModelFlags& flags, const GenFlags& own) {
  const codegen::Target target = codegen::find_target(flags.target);
  const Model model = load_model(flags, !own.no_weights);
  const codegen::Plan plan = codegen::compile(model.graph, flags.options, *model.weights);
  const codegen::Api api(plan, own.name.empty() ? model.name : own.name);
  const auto path = [&](std::string_view extension) {
    return own.folder / (api.name + std::string(extension));
  };

  require_ours(path(".h"), codegen::kGeneratedMark);
  require_ours(path(".cpp"), codegen::kGeneratedMark);
  if (!own.no_weights) require_ours(path(".weights"), "TENONWTS");
  fs::create_directories(own.folder);
  if (!own.no_weights) codegen::pack_weights(plan, *model.weights, path(".weights"), flags.threads);
  codegen::write_file(path(".h"), codegen::emit_header(api));
  codegen::write_file(path(".cpp"), codegen::emit_source(api));
  if (own.for_build_system) {
    codegen::write_file(path(".tenon.flags"), fmt::format("{}\n", fmt::join(target.flags, "\n")));
    codegen::write_file(path(".tenon.d"), dependency_rule(path(".cpp"), model.files));
  }

  const tenon_needs needs = plan.needs();
  if (flags.json) {
    const nlohmann::json result{{"name", api.name},
                                {"weights_bytes", needs.weights_bytes},
                                {"state_bytes", needs.state_bytes},
                                {"scratch_bytes", needs.scratch_bytes},
                                {"thread_scratch_bytes", needs.thread_scratch_bytes},
                                {"compiler_flags", target.flags},
                                {"random_weights", model.random_weights}};
    fmt::print("{}\n", result.dump());
  } else {
    fmt::print("{}: {} bytes of weights, {} of state, {} of scratch\n", path(".cpp").string(),
               needs.weights_bytes, needs.state_bytes, needs.scratch_bytes);
  }
}

}  // namespace tenon::cli
