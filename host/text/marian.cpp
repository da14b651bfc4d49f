#include "host/text/marian.h"

#include <sentencepiece_processor.h>

#include "host/error.h"
#include "host/text/encoder.h"
#include "host/text/files.h"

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

/// SentencePiece takes quadratic time to join a run of unknown characters into one token. This leaves out
/// each block of `text` that lies so deep in such a run that its neighbours give the same ids without it.
std::string shorten_unknown_runs(const Splitter& splitter, std::string_view text) {
  constexpr std::size_t kBlockBytes = 1024;
  const auto block = [&](std::size_t index) {
    const auto bound = [&](std::size_t offset) {
      while (offset < text.size() && is_continuation(text[offset])) ++offset;
      return std::min(offset, text.size());
    };
    return std::string(Span{bound(index * kBlockBytes), bound((index + 1) * kBlockBytes)}.of(text));
  };
  const auto is_needless = [&](std::size_t index) {
    if (index == 0 || block(index + 1).empty() || block(index).contains(' ')) return false;
    // A space mark and the unknown token.
    const std::vector<int> ids = splitter->EncodeAsIds(block(index - 1) + block(index) + block(index + 1));
    return ids.size() <= 2 && ids == splitter->EncodeAsIds(block(index - 1) + block(index + 1));
  };
  std::string shorter;
  for (std::size_t index = 0; index * kBlockBytes < text.size(); ++index) {
    if (!is_needless(index)) shorter += block(index);
  }
  return shorter;
}

Model make_model(const Splitter& splitter, const Vocabulary& vocabulary, Id unknown) {
  const auto encode = [splitter, &vocabulary, unknown](std::string_view text, Ids& ids) {
    // A leading code such as ">>fra<<" chooses the language to translate into.
    if (const std::size_t end = text.starts_with(">>") ? text.find("<<") : text.npos; end != text.npos) {
      ids.push_back(vocabulary.find(text.substr(0, end + 2)).value_or(unknown));
      text.remove_prefix(end + 2);
    }
    std::vector<std::string> pieces;
    if (const auto status = splitter->Encode(shorten_unknown_runs(splitter, text), &pieces); !status.ok()) {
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
  return {.rewrite = rewrite,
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
