#include "cli/model.h"

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <sstream>

#include "cli/cache.h"
#include "cli/families/family.h"
#include "cli/hub.h"
#include "cli/limits.h"
#include "cli/toolchain.h"
#include "codegen/emit/writer.h"
#include "codegen/weights/checkpoint.h"
#include "host/pipeline/generation_settings.h"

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

void trace(Model& model, const fs::path& declaration, const ModelFlags& flags) {
  require_fresh_command();
  std::vector<std::string> options{"-w"};
  for (const std::string& define : flags.defines) options.push_back("-D" + define);
  const Library library(cached_text(include_line(declaration).append(kExport), ".cpp"), options,
                        "the declaration of " + flags.model);
  ir::GraphView view;
  library.function<void(ir::GraphView*)>("tenon_graph")(&view);
  model.graph = codegen::import_graph(view);
  require_within_limits(model.graph, flags);
  std::ranges::copy(library.dependencies(), std::back_inserter(model.files));
}

const codegen::Checkpoint* open_checkpoint(Model& model, const fs::path& path) {
  auto checkpoint = std::make_unique<codegen::Checkpoint>(path);
  for (const fs::path& file : checkpoint->files()) {
    model.weights_identity += file_identity(file);
    model.files.push_back(file);
  }
  const codegen::Checkpoint* opened = checkpoint.get();
  model.weights = std::move(checkpoint);
  return opened;
}

/// Throws if the folder's config is one that no family honours.
std::string declaration_of(const fs::path& folder, const codegen::Checkpoint* checkpoint,
                           const ModelFlags& flags) {
  return family_source({Config(folder / "config.json"), Config(host::generation_file(folder)), checkpoint,
                        flags.options.context});
}

void load_checkpoint(Model& model, const fs::path& folder, const ModelFlags& flags) {
  const fs::path config_file = folder / "config.json";
  if (!fs::exists(fs::symlink_status(config_file))) {
    throw Error("{} has no config.json\n  for weights alone, name their declaration and pass --weights",
                folder.string());
  }
  model.folder = folder;
  model.files = {config_file, host::generation_file(folder)};
  model.name = codegen::identifier_from(Config(config_file)["model_type"].text_or(""));
  const codegen::Checkpoint* checkpoint =
      flags.random_seed ? nullptr : open_checkpoint(model, flags.weights.value_or(folder));
  trace(model, cached_text(declaration_of(folder, checkpoint, flags), ".cpp"), flags);
}

void load_declaration(Model& model, const fs::path& file, const ModelFlags& flags) {
  if (!fs::is_regular_file(file)) throw Error("there is no file {}", file.string());
  model.name = codegen::identifier_from(file.stem().string());
  if (flags.weights) open_checkpoint(model, *flags.weights);
  trace(model, file, flags);
}

}  // namespace

std::vector<std::string> Model::words() const {
  std::istringstream spelled(graph.settings.words);
  return {std::istream_iterator<std::string>(spelled), {}};
}

void Model::require_not_read(const fs::path& output, const std::optional<fs::path>& input) const {
  const auto is_output = [&](const fs::path& file) {
    std::error_code absent;
    return fs::equivalent(file, output, absent);
  };
  if (std::ranges::any_of(files, is_output) || (input && is_output(*input))) {
    throw Error("{} is read by this command, which would overwrite it\n  choose another name",
                output.string());
  }
}

Model load_model(const ModelFlags& flags, bool needs_values) {
  Model model;
  const fs::path path = flags.model;
  const fs::path reference = tenon_root() / "models" / (flags.model + ".cpp");
  // `gen toy -o toy` must not change what `toy` means.
  const bool is_reference =
      !path.has_parent_path() && fs::exists(reference) && !fs::exists(path / "config.json");
  if (is_reference || path.extension() == ".cpp") {
    load_declaration(model, is_reference ? reference : path, flags);
  } else if (fs::is_directory(path)) {
    load_checkpoint(model, path, flags);
  } else if (!fs::exists(path) && is_hub_id(flags.model)) {
    const auto vet = [&](const fs::path& folder) { declaration_of(folder, nullptr, flags); };
    load_checkpoint(model, hub_snapshot(flags.model, !flags.random_seed && !flags.weights, vet), flags);
  } else {
    throw Error(
        "{} is not a model\n  name toy, seq2seq512, decoder4096, a .cpp declaration, a checkpoint's folder "
        "or a Hugging Face id",
        flags.model);
  }
  if (model.weights) return model;

  const std::uint32_t seed = flags.random_seed.value_or(0);
  model.weights = std::make_unique<codegen::RandomWeights>(seed);
  model.weights_identity = fmt::format("seed {}", seed);
  model.random_weights = needs_values && !model.graph.ports({ir::Op::kParameter}).empty();
  if (model.random_weights && !is_reference && !flags.random_seed) {
    throw Error("{} has parameters but no weights\n  pass --weights FILE, or --random-weights SEED",
                flags.model);
  }
  if (model.random_weights) {
    fmt::print(stderr, "note: {} has random weights (seed {}), so its outputs mean nothing\n", flags.model,
               seed);
  }
  return model;
}

}  // namespace tenon::cli
