#include "cli/hub.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "cli/cache.h"
#include "cli/process.h"

namespace tenon::cli {
namespace {

fs::path hub_cache() {
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (!environment(name).empty()) return environment(name);
  }
  return (environment("HF_HOME").empty() ? user_cache_folder() / "huggingface"
                                         : fs::path(environment("HF_HOME"))) /
         "hub";
}

std::optional<fs::path> find_snapshot(std::string id, bool with_weights) {
  const fs::path repository = hub_cache() / ("models--" + id.replace(id.find('/'), 1, "--"));
  if (!fs::exists(repository / "refs/main")) return std::nullopt;
  const fs::path folder = repository / "snapshots" / codegen::read_file(repository / "refs/main");
  const bool has_weights =
      fs::exists(folder / "model.safetensors") || fs::exists(folder / "model.safetensors.index.json");
  return fs::exists(folder / "config.json") && (has_weights || !with_weights) ? std::optional(folder)
                                                                              : std::nullopt;
}

}  // namespace

bool is_hub_id(const std::string& text) {
  const auto is_name = [](std::string_view word) {
    return !word.empty() && std::isalnum(static_cast<unsigned char>(word[0])) != 0 &&
           std::ranges::all_of(word, [](unsigned char letter) {
             return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
           });
  };
  const std::size_t slash = text.find('/');
  return slash != std::string::npos && is_name(text.substr(0, slash)) && is_name(text.substr(slash + 1));
}

fs::path hub_snapshot(const std::string& id, bool with_weights) {
  if (const auto folder = find_snapshot(id, with_weights)) return *folder;
  std::vector<std::string> command{
      "hf", "download", id, "--include", "config.json", "--include", "generation_config.json"};
  if (with_weights) {
    command.insert(command.end(),
                   {"--include", "model*.safetensors", "--include", "model.safetensors.index.json"});
  }
  try {
    if (!run_program(command)) throw Error("`hf download` failed");
  } catch (const Error& error) {
    throw Error(
        "{} is neither a folder nor in the Hugging Face cache, and {}\n  check the name; `pip install "
        "huggingface_hub` provides `hf`",
        id, error.what());
  }
  if (const auto folder = find_snapshot(id, with_weights)) return *folder;
  throw Error(
      "{} has no config.json or no safetensors weights\n  convert it with transformers' `save_pretrained`",
      id);
}

}  // namespace tenon::cli
