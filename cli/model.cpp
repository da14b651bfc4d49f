#include "cli/model.h"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "cli/cache.h"
#include "cli/declaration.h"
#include "cli/families/family.h"
#include "cli/hub.h"
#include "cli/output.h"
#include "cli/toolchain.h"
#include "codegen/emit/writer.h"
#include "codegen/weights/checkpoint.h"
#include "host/pipeline/generation_settings.h"

namespace tenon::cli {
namespace {

void trace(Model& model, const fs::path& file, const ModelFlags& flags) {
  Declaration declaration = compile_declaration(file, flags);
  model.graph = std::move(declaration.graph);
  model.files.append_range(declaration.sources);
}

const codegen::Checkpoint* open_checkpoint(Model& model, const fs::path& path) {
  auto checkpoint = std::make_unique<codegen::Checkpoint>(path);
  model.files.append_range(checkpoint->files());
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

fs::path checkpoint_folder(const ModelFlags& flags) {
  const bool is_folder = fs::is_directory(flags.model);
  if (!is_folder && !is_hub_id(flags.model)) {
    throw Error(
        "{} is not a model\n"
        "  name a reference model such as toy, a .cpp file, a checkpoint's folder or a Hugging Face id",
        flags.model);
  }
  if (!flags.defines.empty()) {
    throw Error(
        "-D applies to declarations, and {} is a checkpoint\n  change a copy of its config.json instead",
        flags.model);
  }
  if (is_folder) return flags.model;
  const auto vet = [&](const fs::path& folder) { declaration_of(folder, nullptr, flags); };
  return hub_snapshot(flags.model, !flags.random_seed && !flags.weights, vet);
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

void Model::require_decoder(std::string_view flag) const {
  if (!graph.streams()) throw Error("{} applies to decoders, and this model is an encoder", flag);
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

std::optional<fs::path> declaration_named(const std::string& model) {
  fs::path path = model;
  if (path.extension() == ".cpp") return path;
  const fs::path reference = tenon_root() / "models" / (model + ".cpp");
  // `gen toy -o toy` must not change what `toy` means.
  const bool is_reference =
      !path.has_parent_path() && fs::exists(reference) && !fs::exists(path / "config.json");
  return is_reference ? std::optional(reference) : std::nullopt;
}

Model load_model(const ModelFlags& flags, bool needs_values) {
  Model model;
  const std::optional<fs::path> declaration = declaration_named(flags.model);
  const bool is_reference = declaration && *declaration != flags.model;
  if (declaration) {
    load_declaration(model, *declaration, flags);
  } else {
    load_checkpoint(model, checkpoint_folder(flags), flags);
  }
  if (flags.options.int8_cache) model.require_decoder("--int8-cache");
  if (model.weights) return model;

  const std::uint32_t seed = flags.random_seed.value_or(0);
  model.weights = std::make_unique<codegen::RandomWeights>(seed);
  model.random_weights = needs_values && !model.graph.ports({ir::Op::kParameter}).empty();
  if (model.random_weights && !is_reference && !flags.random_seed) {
    throw Error("{} has parameters but no weights\n  pass --weights FILE, or --random-weights SEED",
                flags.model);
  }
  if (model.random_weights) {
    note("{} has random weights (seed {}), so its outputs mean nothing", flags.model, seed);
  }
  return model;
}

}  // namespace tenon::cli
