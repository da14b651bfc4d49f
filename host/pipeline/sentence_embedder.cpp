#include "host/pipeline/sentence_embedder.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/pipeline/settings_file.h"
#include "host/pipeline/status.h"
#include "host/text/unicode.h"

namespace tenon::host {
namespace {

using Pooling = SentenceEmbedder::Pooling;
using text::Document;
using text::Setting;

/// Newer files name the modes, and older ones have a flag for each.
struct PoolingName {
  Pooling pooling;
  std::string_view word;
  std::string_view flag;
};
constexpr PoolingName kPoolings[] = {
    {Pooling::first, "cls", "pooling_mode_cls_token"},
    {Pooling::max, "max", "pooling_mode_max_tokens"},
    {Pooling::mean, "mean", "pooling_mode_mean_tokens"},
    {Pooling::sum_over_root, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
    {Pooling::mean_by_position, "weightedmean", "pooling_mode_weightedmean_tokens"},
    {Pooling::last, "lasttoken", "pooling_mode_lasttoken"}};

std::vector<Pooling> read_poolings(const Setting& config) {
  std::vector<Pooling> poolings;
  const Setting mode = config["pooling_mode"];
  for (const Setting& word : one_or_many(mode)) {
    const auto* known = std::ranges::find(kPoolings, word.text(), &PoolingName::word);
    if (known == std::end(kPoolings)) word.refuse(kRemoveIt);
    poolings.push_back(known->pooling);
  }
  if (!mode.present()) {
    for (const PoolingName& name : kPoolings) {
      if (config[name.flag].flag_or(name.pooling == Pooling::mean)) poolings.push_back(name.pooling);
    }
  }
  if (poolings.empty()) mode.fail("names no mode");
  return poolings;
}

/// `column` has one feature of each token.
double pool(Pooling pooling, const std::vector<double>& column) {
  const auto count = static_cast<double>(column.size());
  const double sum = std::accumulate(column.begin(), column.end(), 0.0);
  switch (pooling) {
    case Pooling::first: return column.front();
    case Pooling::last: return column.back();
    case Pooling::max: return std::ranges::max(column);
    case Pooling::mean: return sum / count;
    case Pooling::sum_over_root: return sum / std::sqrt(count);
    case Pooling::mean_by_position: break;
  }
  double weighted = 0;
  for (std::size_t row = 0; row < column.size(); ++row)
    weighted += static_cast<double>(row + 1) * column[row];
  return weighted / (count * (count + 1) / 2);
}

}  // namespace

SentenceEmbedder::SentenceEmbedder(const TextEncoder& encoder, const std::filesystem::path& folder)
    : encoder_(encoder), tokenizer_(folder), max_tokens_(encoder.max_tokens) {
  const Document own = Document::if_present(folder / "sentence_bert_config.json");
  const Document tokenizer = Document::if_present(folder / "tokenizer_config.json");
  const Setting limit = own.root()["max_seq_length"].present() ? own.root()["max_seq_length"]
                                                               : tokenizer.root()["model_max_length"];
  if (limit.present() && limit.number() < encoder.max_tokens) max_tokens_ = limit.count();
  lowers_case_ = own.root()["do_lower_case"].flag_or(false);

  const Document prompts = Document::if_present(folder / "config_sentence_transformers.json");
  allow_only(prompts.root()["truncate_dim"], "null");
  if (const Setting name = prompts.root()["default_prompt_name"]; name.present()) {
    prefix_ = prompts.root()["prompts"][name.text()].text();
  }
  read_modules(folder);
}

void SentenceEmbedder::read_modules(const std::filesystem::path& folder) {
  constexpr std::string_view kOrder[] = {".Transformer", ".Pooling", ".Normalize"};
  const Document document = Document::if_present(folder / "modules.json");
  const std::vector<Setting> modules = document.root().items();
  for (std::size_t place = 0; place < modules.size(); ++place) {
    const Setting type = modules[place]["type"];
    if (place >= std::size(kOrder) || !type.text().ends_with(kOrder[place])) type.refuse(kRemoveIt);
  }
  normalises_ = modules.size() == 3;
  if (modules.size() < 2) return;
  const std::filesystem::path inner = std::filesystem::path(modules[1]["path"].text()).lexically_normal();
  if (inner.is_absolute() || inner.string().starts_with(".."))
    modules[1]["path"].fail("is outside the folder");
  const Document pooling(folder / inner / "config.json");
  poolings_ = read_poolings(pooling.root());
  if (const Setting pooled = pooling.root()["include_prompt"]; !prefix_.empty() && !pooled.flag_or(true)) {
    pooled.refuse(kRemoveIt);
  }
}

std::string SentenceEmbedder::prepare(std::string_view sentence) const {
  text::require_utf8(sentence);
  std::string whole = prefix_ + std::string(sentence);
  if constexpr (TENON_TEXT) {  // Else there is no tokenizer either.
    whole.erase(text::skip_spaces_back(whole, whole.size()));
    whole.erase(0, text::skip_spaces(whole, 0));
    if (lowers_case_) whole = text::lowercase(whole);
  }
  return whole;
}

SentenceEmbedding SentenceEmbedder::embed(const tenon_instance& instance, std::string_view sentence) const {
  const std::string prepared = prepare(sentence);
  std::vector<std::int32_t> ids = tokenizer_.encode(prepared, {.max_tokens = max_tokens_ + 1});
  SentenceEmbedding result{.cut = ids.size() > max_tokens_};
  if (result.cut) ids = tokenizer_.encode(prepared, {.max_tokens = max_tokens_});
  std::vector<float> rows(ids.size() * encoder_.width);
  require_ok(encoder_.run(&instance, ids.data(), static_cast<std::int32_t>(ids.size()), rows.data()));

  std::vector<double> column(ids.size());
  for (const Pooling pooling : poolings_) {
    for (int feature = 0; feature < encoder_.width; ++feature) {
      for (std::size_t row = 0; row < ids.size(); ++row) column[row] = rows[(row * encoder_.width) + feature];
      result.values.push_back(static_cast<float>(pool(pooling, column)));
    }
  }
  const double length =
      std::sqrt(std::inner_product(result.values.begin(), result.values.end(), result.values.begin(), 0.0));
  if (!std::isfinite(length)) throw Error("the embedding is not finite");
  if (normalises_) {
    for (float& value : result.values) value = static_cast<float>(value / std::max(length, 1e-12));
  }
  return result;
}

}  // namespace tenon::host
