#include "host/text/marian.h"

#include <sentencepiece_processor.h>

#include "host/error.h"
#include "host/text/encoder.h"
#include "host/text/pattern.h"

namespace tenon::host::text {
namespace {

using Splitter = std::shared_ptr<const sentencepiece::SentencePieceProcessor>;

constexpr std::string_view kSpaceMark = "▁";

Splitter read_splitter(const std::filesystem::path& file) {
  auto splitter = std::make_shared<sentencepiece::SentencePieceProcessor>();
  if (!splitter->LoadFromSerializedProto(read_file(file)).ok()) {
    throw Error(file.string() + " is not a SentencePiece model\n  download or save it again");
  }
  return splitter;
}

Model make_model(const Splitter& splitter, const Vocabulary& vocabulary, Id unknown) {
  const auto encode = [splitter, &vocabulary, unknown](std::string_view text, Ids& ids) {
    // A leading code such as ">>fra<<" chooses the language to translate into.
    if (const std::size_t end = text.starts_with(">>") ? text.find("<<") : text.npos; end != text.npos) {
      ids.push_back(vocabulary.find(text.substr(0, end + 2)).value_or(unknown));
      text.remove_prefix(end + 2);
    }
    std::vector<std::string> pieces;
    if (const auto status = splitter->Encode(text, &pieces); !status.ok()) {
      throw Error("source.spm cannot split this text: " + status.ToString());
    }
    for (const std::string& piece : pieces) ids.push_back(vocabulary.find(piece).value_or(unknown));
  };
  return {encode, unknown};
}

Spelling make_spelling(const Splitter& splitter) {
  // SentencePiece drops the first space only from a piece that it knows.
  const auto rewrite = [splitter, mark = string_pattern(std::string(kSpaceMark))](std::string_view token,
                                                                                  bool first) {
    if (first && token.starts_with(kSpaceMark) && !splitter->IsUnknown(splitter->PieceToId(token))) {
      token.remove_prefix(kSpaceMark.size());
    }
    return replace_all(token, mark, " ");
  };
  return {.rewrites = {rewrite},
          .restarts_after_special = true,
          .trim = Spelling::Trim::both_ends,
          .drops_leading_space = true};
}

std::string token_named(const Setting& setting, std::string_view fallback) {
  return (setting.is_text() ? setting : setting["content"]).text_or(fallback);
}

}  // namespace

void read_marian(Pipeline& pipeline, const std::filesystem::path& folder, const Setting& config) {
  if (config["separate_vocabs"].flag_or(false)) config["separate_vocabs"].refuse();
  const Splitter splitter = read_splitter(folder / "source.spm");
  const Document file(folder / "vocab.json", {""});
  const Vocabulary& vocabulary = pipeline.model_tokens = read_vocabulary(file.root(), file.table(0));

  const std::string end = token_named(config["eos_token"], "</s>");
  const std::string unknown = token_named(config["unk_token"], "<unk>");
  Steps steps{.added_tokens = {{end}, {unknown}, {token_named(config["pad_token"], "<pad>")}},
              .pre_tokenizer = keep_whole,
              .model = make_model(splitter, vocabulary, require_token(vocabulary, unknown, file.root()))};
  for (const Setting& token : config["added_tokens_decoder"].items()) {
    // Their ids depend on an order that this object does not keep.
    if (!vocabulary.find(token["content"].text())) token.refuse();
    steps.added_tokens.push_back(read_added_token(token));
  }
  set_encoder(pipeline, std::move(steps));
  pipeline.framing.after = {require_token(vocabulary, end, file.root())};
  pipeline.spelling = make_spelling(splitter);
  pipeline.spelling.tidies_spaces = config["clean_up_tokenization_spaces"].flag_or(false);
}

}  // namespace tenon::host::text
