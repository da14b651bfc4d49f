#include "cli/families/family.h"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

namespace tenon::cli {
namespace {

/// The entry of `table` that the word under `key` names.
template <class Value>
Value choose(const Config& config, const char* key, const std::string& word,
             const std::map<std::string, Value>& table) {
  if (table.contains(word)) return table.at(word);
  std::vector<std::string> known;
  known.reserve(table.size());
  for (const auto& entry : table) known.push_back(entry.first);
  config.refuse(key, fmt::format("which Tenon does not support\n  it supports {}", fmt::join(known, ", ")));
}

}  // namespace

bool FamilyInput::tied(bool by_default) const {
  return config.flag("tie_word_embeddings", by_default) &&
         (checkpoint == nullptr || !checkpoint->contains("lm_head.weight"));
}

std::string FamilyInput::activation(const char* key, const char* fallback) const {
  const std::map<std::string, std::string> names{
      {"relu", "relu"}, {"silu", "silu"},          {"swish", "silu"},
      {"gelu", "gelu"}, {"gelu_new", "gelu_tanh"}, {"gelu_pytorch_tanh", "gelu_tanh"}};
  return "tenon::Activation::" + choose(config, key, config.word(key, fallback), names);
}

std::string family_source(const FamilyInput& input, const Config& generation) {
  const std::map<std::string, FamilyDeclaration (*)(const FamilyInput&)> families{{"gpt2", declare_gpt2},
                                                                                  {"llama", declare_llama}};
  const auto declare = choose(input.config, "model_type", input.config.word("model_type"), families);
  input.config.allow_only("quantization_config", "null", "use the unquantised checkpoint with --precision");
  input.config.allow_only("auto_map", "null", "it names code of the checkpoint's own, which is never run");
  input.config.allow_only("is_causal", "true");
  const std::vector<int> eos = generation.ids("eos_token_id");
  if (eos.size() > TokenSet().ids.size()) {
    generation.refuse("eos_token_id", fmt::format("more than {} ids", TokenSet().ids.size()));
  }

  const FamilyDeclaration family = declare(input);
  return fmt::format(
      "#include \"{0}\"\n\n"
      "constexpr tenon::models::{1}Config config{{{2}}};\n"
      "constexpr auto graph = tenon::decoder_of<tenon::models::{1}<config>::declare>({{.eos = {{{3}}}}});\n",
      family.header, family.type, family.fields, fmt::join(eos, ", "));
}

}  // namespace tenon::cli
