#include "cli/families/family.h"

#include <fmt/ranges.h>

#include <map>

#include "codegen/limits.h"

namespace tenon::cli {
namespace {

std::map<std::string, Family::Mapping>& families() {
  static std::map<std::string, Family::Mapping> known;
  return known;
}

/// The entry of `table` that the word under `key` names.
template <class Value>
Value choose(const Config& config, const char* key, const std::string& word,
             const std::map<std::string, Value>& table) {
  if (table.contains(word)) return table.at(word);
  std::vector<std::string> known;
  known.reserve(table.size());
  for (const auto& entry : table) known.push_back(entry.first);
  config[key].refuse(fmt::format("it supports {}", fmt::join(known, ", ")));
}

std::string decoder_settings(const Config& generation, std::optional<int> start) {
  const std::vector<int> eos = host::ids_of(generation["eos_token_id"]);
  if (eos.size() > TokenSet().ids.size()) {
    generation.reject("eos_token_id", fmt::format("more than {} ids", TokenSet().ids.size()));
  }
  return fmt::format("{{.start = {}, .eos = {{{}}}}}", start.value_or(0), fmt::join(eos, ", "));
}

/// In any family, these keys make transformers drop keys and values while it generates, but not for a prompt.
void refuse_shorter_caches(const FamilyInput& input, const FamilyDeclaration& family) {
  const Config& config = input.config;
  const int context = input.context.value_or(config.count("max_position_embeddings", codegen::kMaxExtent));
  const auto refuse_below_context = [&](const char* key) {
    if (config.count(key, context) >= context) return;
    config[key].refuse("this model_type attends in full: pass that number as --context, or remove the key");
  };
  if (!family.reads_window) refuse_below_context("sliding_window");
  refuse_below_context("attention_chunk_size");
  config.allow_only("num_kv_shared_layers", "0");
}

}  // namespace

bool FamilyInput::holds(const std::string& tensor) const {
  return checkpoint != nullptr && checkpoint->contains(tensor);
}

std::string FamilyInput::prefix(const char* usual) const {
  return checkpoint == nullptr || checkpoint->contains_any(std::string(usual) + '.') ? usual : "";
}

TokenTable FamilyInput::token_table(const std::string& prefix, const std::vector<std::string>& names,
                                    const std::string& head, bool tied) const {
  const auto in_full = [&](const std::string& name) { return prefix.empty() ? name : prefix + '.' + name; };
  std::string found;
  for (const std::string& name : names) {
    if (!holds(in_full(name) + ".weight")) continue;
    if (found.empty()) {
      found = in_full(name);
    } else {
      checkpoint->require_copy(in_full(name) + ".weight", found + ".weight");
    }
  }
  const bool has_head = holds(head + ".weight");
  if (found.empty()) return {tied && has_head ? head : in_full(names.front()), tied};
  return {found, tied && !has_head};
}

int FamilyInput::extent(const char* generic, const char* own, int fallback) const {
  return config.extent(generic, config.extent(own, fallback));
}

void FamilyInput::check_heads(const char* key, int heads, int head_width) const {
  if (head_width <= codegen::kMaxExtent / heads) return;
  config.reject(key, fmt::format("and heads of width {} then have more than {} elements", head_width,
                                 codegen::kMaxExtent));
}

Enumerator FamilyInput::activation_named(const std::string& name, const char* key) const {
  const std::map<std::string, std::string> names{
      {"relu", "relu"}, {"silu", "silu"},          {"swish", "silu"},
      {"gelu", "gelu"}, {"gelu_new", "gelu_tanh"}, {"gelu_pytorch_tanh", "gelu_tanh"}};
  return {"tenon::Activation::" + choose(config, key, name, names)};
}

Enumerator FamilyInput::activation(const char* key, const char* fallback) const {
  return activation_named(config[key].text_or(fallback), key);
}

int FamilyInput::start(int fallback, int vocabulary) const {
  // transformers looks only among the generation settings, and fails if they have neither key.
  constexpr const char* kStart = "decoder_start_token_id";
  const char* key = !generation.has(kStart) && generation.has("bos_token_id") ? "bos_token_id" : kStart;
  const Config& holder = generation.has(key) ? generation : config;
  const int id = holder.count(key, fallback);
  if (id >= vocabulary) holder.reject(key, fmt::format("and must be an id below {}", vocabulary));
  return id;
}

Family::Family(const char* model_type, Mapping mapping) { families().emplace(model_type, mapping); }

std::string family_source(const FamilyInput& input) {
  const Config& config = input.config;
  const Family::Mapping declare = choose(config, "model_type", config["model_type"].text_or(""), families());
  config.allow_only("quantization_config", "null", "use the unquantised checkpoint with --precision");
  config.allow_only("auto_map", "null", "it names code of the checkpoint's own, which is never run");
  config.allow_only("per_layer_config", "null");
  config.allow_only("configuration_files", "null", "save the config that is meant as config.json");
  config.allow_only("transformers_weights", R"("model.safetensors")",
                    "remove it, and name that file with --weights");
  for (const char* key : {"num_hidden_layers", "n_layer", "num_layers", "num_decoder_layers",
                          "encoder_layers", "decoder_layers"}) {
    if (config.count(key, 0) > codegen::kMaxLayers)
      config.reject(key, fmt::format("and the most is {}", codegen::kMaxLayers));
  }

  const FamilyDeclaration family = declare(input);
  config.allow_only("is_causal", family.is_encoder ? "false" : family.start ? "null" : "true");
  config.allow_only("is_encoder_decoder", family.start ? "true" : "false");
  if (!family.is_encoder) refuse_shorter_caches(input, family);
  return fmt::format(
      "#include \"{0}\"\n\n"
      "constexpr tenon::models::{1}Config config{2};\n"
      "constexpr auto graph = tenon::{3}_of<tenon::models::{1}<config>::declare>({4});\n",
      family.header, family.type, Field::in_braces(family.fields), family.is_encoder ? "encoder" : "decoder",
      family.is_encoder ? "" : decoder_settings(input.generation, family.start));
}

}  // namespace tenon::cli
