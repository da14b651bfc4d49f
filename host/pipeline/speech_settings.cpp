#include "host/pipeline/speech_settings.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/pipeline/languages.h"
#include "host/pipeline/settings_file.h"

namespace tenon::host {
namespace {

using text::Document;
using text::Setting;
using Table = std::map<std::string, std::int32_t>;

constexpr const char* kTranscribe = "transcribe";

Table table_of(const Setting& setting) {
  Table table;
  for (const std::string& key : setting.keys()) table[key] = setting[key].id();
  return table;
}

Table by_language_code(const Table& by_token) {
  Table table;
  for (const auto& [token, id] : by_token) table[language_code(token)] = id;
  return table;
}

/// An empty table stands for a checkpoint that knows only `sole`, and has no token for it.
std::optional<std::int32_t> look_up(const Table& table, const std::string& name, const std::string& kind,
                                    const std::string& sole) {
  if (table.contains(name)) return table.at(name);
  if (table.empty() && name == sole) return std::nullopt;
  std::string known = table.empty() ? " " + sole : "";
  for (const auto& entry : table) known += " " + entry.first;
  throw Error("the checkpoint has no " + kind + " \"" + name + "\"\n  choose one of:" + known);
}

MelSettings read_mel(const std::filesystem::path& folder, int frames, int bins) {
  // transformers 5 saves these within the processor's file, and prefers that.
  const Document processor = Document::if_present(folder / "processor_config.json");
  const char* section =
      processor.root()["feature_extractor"].present() ? "feature_extractor" : "audio_processor";
  const Document own_file = Document::if_present(folder / "preprocessor_config.json");
  const Setting root = processor.root()[section].present() ? processor.root()[section] : own_file.root();
  MelSettings mel{.bins = bins, .frames = frames};
  const auto read = [&](const char* key, int& value, std::size_t most) {
    if (!root[key].present()) return;
    if (root[key].count() < 2 || root[key].count() > most) root[key].refuse(kRemoveIt);
    value = static_cast<int>(root[key].count());
  };
  read("sampling_rate", mel.sample_rate, text::kMaxCount);
  read("hop_length", mel.hop, INT32_MAX / 2 / frames);
  read("n_fft", mel.window, mel.samples());
  allow_only(root["feature_size"], std::to_string(bins));
  allow_only(root["chunk_length"],
             nlohmann::json(static_cast<double>(mel.samples()) / mel.sample_rate).dump());
  for (const char* key : {"dither", "padding_value"}) allow_only(root[key], "0");
  return mel;
}

/// Older checkpoints give their language and task as pairs of a position and an id.
void read_forced(const Setting& forced, SpeechSettings& settings) {
  for (const Setting& entry : forced.items()) {
    const std::vector<Setting> pair = entry.items();
    if (pair.size() != 2) entry.fail("must be a position and an id");
    if (!pair[1].present() || (settings.timestamps && pair[1].id() == settings.timestamps->none)) continue;
    const auto is_it = [&](const Table::value_type& named) { return named.second == pair[1].id(); };
    const auto language = std::ranges::find_if(settings.languages, is_it);
    const auto task = std::ranges::find_if(settings.tasks, is_it);
    if (language != settings.languages.end()) {
      settings.language = language->first;
    } else if (task != settings.tasks.end()) {
      settings.task = task->first;
    } else if (settings.languages.empty() && pair[0].count() == settings.forced.size() + 1) {
      settings.forced.push_back(pair[1].id());
    } else {
      entry.refuse(kRemoveIt);
    }
  }
}

}  // namespace

std::optional<std::int32_t> SpeechSettings::language_token(const std::optional<std::string>& code) const {
  return code ? look_up(languages, language_code(*code), "language", "en") : std::nullopt;
}

std::optional<std::int32_t> SpeechSettings::task_token() const {
  return task.empty() ? std::nullopt : look_up(tasks, task, "task", kTranscribe);
}

SpeechSettings read_speech_settings(const std::filesystem::path& folder, int frames, int bins,
                                    const SpeechChoice& given) {
  const Document document = Document::if_present(generation_file(folder));
  const Setting root = document.root();
  for (const char* key : {"compression_ratio_threshold", "logprob_threshold", "no_speech_threshold"}) {
    if (root[key].present()) root[key].refuse(kRemoveIt);
  }
  allow_only(root["condition_on_prev_tokens"], "0");
  allow_only(root["_detect_timestamp_from_logprob"], "true");

  SpeechSettings settings{.mel = read_mel(folder, frames, bins),
                          .languages = by_language_code(table_of(root["lang_to_id"])),
                          .tasks = table_of(root["task_to_id"]),
                          .always_timestamps = root["return_timestamps"].flag_or(false)};
  if (const Setting none = root["no_timestamps_token_id"]; none.present()) {
    const std::vector<Setting> eos = one_or_many(root["eos_token_id"]);
    if (eos.empty()) root["eos_token_id"].fail("is missing");
    Timestamps& timestamps = settings.timestamps.emplace(Timestamps{.eos = eos[0].id(), .none = none.id()});
    if (const Setting latest = root["max_initial_timestamp_index"]; latest.present()) {
      timestamps.latest_start = latest.id();
    }
  }
  settings.language = given.language;
  if (!given.language && root["language"].present()) settings.language = root["language"].text();
  if (settings.language) settings.language = language_code(*settings.language);
  settings.task = given.task.value_or(root["task"].text_or(settings.language ? kTranscribe : ""));
  // A language or a task sets all forced ids aside, unless the checkpoint has no other way to name them.
  if (!settings.task.empty() && !settings.languages.empty()) return settings;
  const Document config = Document::if_present(folder / "config.json");
  constexpr const char* kForced = "forced_decoder_ids";
  read_forced(root[kForced].present() ? root[kForced] : config.root()[kForced], settings);
  return settings;
}

}  // namespace tenon::host
