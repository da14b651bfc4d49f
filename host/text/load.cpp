#include <algorithm>
#include <set>

#include "host/error.h"
#include "host/text/encoder.h"
#include "host/text/files.h"
#include "host/text/marian.h"

namespace tenon::host::text {
namespace {

/// Older files leave the type out.
std::string model_type(const Setting& model, const Table& tokens) {
  return model["type"].text_or(model["merges"].present()                     ? "BPE"
                               : model["max_input_chars_per_word"].present() ? "WordPiece"
                               : tokens.is_list                              ? "Unigram"
                                                                             : "WordLevel");
}

Model read_model(const Setting& model, const Vocabulary& vocabulary, const Table& tokens,
                 const Table& merges) {
  const std::string type = model_type(model, tokens);
  if (tokens.is_list != (type == "Unigram"))
    model["vocab"].fail("is not that of a model of type " + in_quotes(type));
  if (type == "BPE") return read_bpe(model, vocabulary, merges);
  if (type == "Unigram") return read_unigram(model, vocabulary, tokens.numbers);
  if (type == "WordPiece") return read_wordpiece(model, vocabulary);
  model["type"].refuse();
}

/// From ["</s>", 2].
Id read_named_id(const Setting& setting) {
  const std::vector<Setting> parts = setting.items();
  if (parts.size() != 2) setting.fail("must be a token and its id");
  return parts[1].id();
}

Framing read_template(const Setting& setting) {
  constexpr std::size_t kMaxFramingTokens = 256;  // Whisper has 5.
  Framing framing;
  int texts = 0;
  for (const Setting& item : setting["single"].items()) {
    if (item["Sequence"].present()) {
      ++texts;
      continue;
    }
    const Setting ids = setting["special_tokens"][item["SpecialToken"]["id"].text()]["ids"];
    if (!ids.present()) ids.fail("is missing");
    for (const Setting& id : ids.items()) (texts == 0 ? framing.before : framing.after).push_back(id.id());
    if (framing.before.size() + framing.after.size() > kMaxFramingTokens) item.fail("adds too many tokens");
  }
  if (texts != 1) setting["single"].refuse();
  return framing;
}

void read_post_processor(const Setting& setting, Framing& framing) {
  const std::string type = setting["type"].text();
  if (type == "ByteLevel") return;  // It only moves offsets.
  // `tokenizers` would take the output of an earlier step for a pair of texts.
  if (!framing.before.empty() || !framing.after.empty()) setting.refuse();
  if (type == "TemplateProcessing") {
    framing = read_template(setting);
  } else if (type == "BertProcessing" || type == "RobertaProcessing") {
    framing = {.before = {read_named_id(setting["cls"])}, .after = {read_named_id(setting["sep"])}};
  } else {
    setting["type"].refuse();
  }
}

bool is_left(const Setting& direction) {
  const std::string name = direction.text_or("Right");
  if (name != "Left" && name != "Right") direction.refuse();
  return name == "Left";
}

Framing read_framing(const Setting& root) {
  Framing framing;
  for (const Setting& step : steps_of(root["post_processor"], "processors"))
    read_post_processor(step, framing);
  if (const Setting truncation = root["truncation"]; truncation.present()) {
    if (truncation["strategy"].text_or("") == "OnlySecond") truncation["strategy"].refuse();
    // Some files state a huge limit to mean none.
    const Setting limit = truncation["max_length"];
    if (limit.number() <= kMaxCount) framing.max_length = limit.count();
    framing.cuts_start = is_left(truncation["direction"]);
  }
  if (const Setting padding = root["padding"]; padding.present()) {
    if (!padding["strategy"].is_text()) framing.padded_length = padding["strategy"]["Fixed"].count();
    if (const Setting multiple = padding["pad_to_multiple_of"]; multiple.present()) {
      framing.padded_multiple = std::max<std::size_t>(multiple.count(), 1);
    }
    framing.padding = padding["pad_id"].id();
    framing.pads_start = is_left(padding["direction"]);
  }
  return framing;
}

/// transformers also adds those that only tokenizer_config.json lists, in the order of their ids there.
std::vector<AddedToken> read_added_tokens(const Setting& listed, const Setting& by_id) {
  std::vector<AddedToken> tokens;
  std::set<std::string> contents;
  for (const Setting& token : listed.items())
    contents.insert(tokens.emplace_back(read_added_token(token)).content);
  std::vector<std::string> ids = by_id.keys();
  std::ranges::sort(ids, {}, [](std::string_view id) { return std::pair(id.size(), id); });
  for (const std::string& id : ids) {
    AddedToken token = read_added_token(by_id[id]);
    if (!contents.contains(token.content)) tokens.push_back(std::move(token));
  }
  return tokens;
}

void read_tokenizer_json(Pipeline& pipeline, const std::filesystem::path& path, const Setting& config) {
  const Document file(path, {"/model/vocab", "/model/merges"});
  const Setting root = file.root();
  const Setting model = root["model"];
  const Table& tokens = file.table(0);
  pipeline.model_tokens = read_vocabulary(model["vocab"], tokens);

  set_encoder(pipeline,
              {.added_tokens = read_added_tokens(root["added_tokens"], config["added_tokens_decoder"]),
               .normalizer = read_normalizer(root["normalizer"]),
               .pre_tokenizer = read_pre_tokenizer(root["pre_tokenizer"]),
               .model = read_model(model, pipeline.model_tokens, tokens, file.table(1))});
  pipeline.framing = read_framing(root);
  pipeline.spelling = read_decoder(root["decoder"]);

  // BPE keeps a text's own spaces, so transformers does not tidy them unless a second key insists.
  pipeline.spelling.tidies_spaces =
      config["clean_up_tokenization_spaces"].flag_or(false) &&
      (model_type(model, tokens) != "BPE" ||
       config["clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"].flag_or(false));
}

[[noreturn]] void refuse_layout(const std::filesystem::path& folder) {
  for (const char* name :
       {"tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "vocab.txt", "vocab.json"}) {
    if (!file_exists(folder / name)) continue;
    throw Error(folder.string() + " has " + name +
                " but no tokenizer.json\n  write one in that folder with: " +
                R"(python3 -c "from transformers import AutoTokenizer as T; )" +
                R"-(T.from_pretrained('.').backend_tokenizer.save('tokenizer.json')")-");
  }
  throw Error(folder.string() +
              " has no tokenizer.json\n  copy the model's tokenizer there, or pass token ids");
}

}  // namespace

std::shared_ptr<const Pipeline> load_pipeline(const std::filesystem::path& folder) {
  auto pipeline = std::make_shared<Pipeline>();
  const Document config = Document::if_present(folder / "tokenizer_config.json");
  if (file_exists(folder / "tokenizer.json")) {
    read_tokenizer_json(*pipeline, folder / "tokenizer.json", config.root());
  } else if (file_exists(folder / "source.spm")) {
    read_marian(*pipeline, folder, config.root());
  } else {
    refuse_layout(folder);
  }
  return pipeline;
}

}  // namespace tenon::host::text
