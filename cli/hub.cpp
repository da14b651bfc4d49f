#include "cli/hub.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <vector>

#include "cli/cache.h"
#include "cli/environment.h"
#include "cli/output.h"
#include "cli/process.h"
#include "cli/progress.h"
#include "codegen/weights/checkpoint.h"
#include "host/text/chat.h"

namespace tenon::cli {
namespace {

using codegen::kShardIndex;
using codegen::kWeightsFile;
using Names = std::vector<std::string>;

/// All that Tenon reads beside the weights. No repository has every one.
Names settings_files() {
  std::set<std::string> names{"config.json", "generation_config.json", "preprocessor_config.json",
                              "processor_config.json", "modules.json", "sentence_bert_config.json",
                              "config_sentence_transformers.json", "1_Pooling/config.json",
                              // Where these stand in for tokenizer.json, an error says how to convert them.
                              "tokenizer.model", "spiece.model"};
  names.insert(std::begin(host::kTokenizerFiles), std::end(host::kTokenizerFiles));
  names.insert(std::begin(host::kChatFiles), std::end(host::kChatFiles));
  return {names.begin(), names.end()};
}

/// The spellings of true that the hub's client takes.
bool is_offline() {
  std::string value = environment("HF_HUB_OFFLINE");
  for (char& letter : value) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

fs::path hub_cache() {
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (!environment(name).empty()) return environment(name);
  }
  const fs::path home = environment("HF_HOME");
  return (home.empty() ? user_cache_folder() / "huggingface" : home) / "hub";
}

std::optional<fs::path> find_snapshot(std::string id) {
  const fs::path repository = hub_cache() / ("models--" + id.replace(id.find('/'), 1, "--"));
  if (!fs::exists(repository / "refs/main")) return std::nullopt;
  const fs::path folder = repository / "snapshots" / codegen::read_file(repository / "refs/main");
  return fs::exists(folder / "config.json") ? std::optional(folder) : std::nullopt;
}

bool has_weights(const fs::path& folder) {
  return fs::exists(folder / kWeightsFile) || fs::exists(folder / kShardIndex);
}

Names missing_shards(const fs::path& folder) {
  Names missing;
  if (fs::exists(folder / kWeightsFile) || !fs::exists(folder / kShardIndex)) return missing;
  for (const fs::path& shard : codegen::shards_of(folder / kShardIndex)) {
    if (!fs::exists(folder / shard)) missing.push_back(shard);
  }
  return missing;
}

/// Fetches those of `files` that the repository has. `need` says why, for the error.
/// Given a commit, the client fails when it cannot reach the hub; given a branch, it may use its cache.
void download(const std::string& id, const std::string& revision, const Names& files, std::string_view need,
              bool quiet = !shows_progress()) {
  Names command{"hf", "download", id, "--revision=" + revision};
  if (quiet) command.emplace_back("--quiet");
  for (const std::string& file : files) command.push_back("--include=" + file);
  try {
    if (is_offline()) throw Error("HF_HUB_OFFLINE is set");
    // Even when it is quiet, the client prints the snapshot's path.
    const Captured result = quiet ? run_quietly(command) : Captured{run_program(command), ""};
    if (result.succeeded) return;
    print_aside(without_controls(result.printed, "\n"));
    throw Error("`hf download` failed");
  } catch (const Error& error) {
    throw Error(
        "{} {}, and {}\n  check the name and the network; `pip install huggingface_hub` provides `hf`", id,
        need, error.what());
  }
}

/// A snapshot does not say what its repository lacks, so this entry records that it is complete.
fs::path receipt_of(const fs::path& folder) {
  std::string key = folder;
  for (const std::string& file : settings_files())
    key += fmt::format(" {} {}", file, fs::exists(folder / file));
  return cache_entry("hub", key, ".complete");
}

void complete_settings(const std::string& id, const fs::path& folder) {
  if (is_offline() || fs::exists(receipt_of(folder))) return;
  try {
    download(id, folder.filename(), settings_files(), "may lack files in the Hugging Face cache",
             /*quiet=*/true);
  } catch (const Error&) {
    note("`hf` could not check {} for missing files, so it is used as it is cached", id);
    return;
  }
  codegen::write_file(receipt_of(folder), "");
}

fs::path download_newest(const std::string& id, bool is_cached) {
  download(id, "main", settings_files(),
           is_cached ? "has no weights in the Hugging Face cache"
                     : "is neither a folder nor in the Hugging Face cache");
  const std::optional<fs::path> folder = find_snapshot(id);
  if (!folder) {
    throw Error(
        "{} has no config.json, or the hub cannot be reached\n  name a checkpoint that transformers saved",
        id);
  }
  if (!is_cached) codegen::write_file(receipt_of(*folder), "");
  return *folder;
}

void complete_weights(const std::string& id, const fs::path& folder) {
  if (!has_weights(folder)) {
    download(id, folder.filename(), {kWeightsFile, kShardIndex}, "has no weights in the Hugging Face cache");
    if (!has_weights(folder)) codegen::refuse_pickles(id);
  }
  if (const Names shards = missing_shards(folder); !shards.empty()) {
    download(id, folder.filename(), shards,
             fmt::format("lacks {} in the Hugging Face cache", codegen::printable(shards.front())));
  }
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
  return slash != std::string::npos && is_name(text.substr(0, slash)) && is_name(text.substr(slash + 1)) &&
         !fs::exists(text);
}

fs::path hub_snapshot(const std::string& id, bool with_weights,
                      const std::function<void(const fs::path&)>& vet) {
  // A snapshot that has weights stays at its commit, so that completing it never fetches them again.
  const std::optional<fs::path> cached = find_snapshot(id);
  const fs::path folder =
      cached && (!with_weights || has_weights(*cached)) ? *cached : download_newest(id, cached.has_value());
  complete_settings(id, folder);
  if (!with_weights) return folder;
  if (vet) vet(folder);
  complete_weights(id, folder);
  return folder;
}

}  // namespace tenon::cli
