// The input's parts are tokenizer.json, tokenizer_config.json, a chat format and a text. A first part with no
// "model" is Marian's vocab.json, beside a sound source.spm: that file's parser is SentencePiece's.
#include <numeric>

#include "host/error.h"
#include "host/text/chat.h"
#include "host/text/utf8.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/parts.h"

namespace tenon::fuzz {
namespace {

using host::Role;
using Ids = std::vector<std::int32_t>;

// A file's regular expression may take any power of the text's length.
constexpr std::size_t kLongestText = 100;

bool is_utf8(std::string_view text) { return host::text::valid_prefix(text) == text.size(); }

/// For the refusals that blame the request, and so name no file.
template <class Work>
void unless_refused(std::string_view cause, const Work& work) try {
  work();
} catch (const host::Error& error) {
  if (!std::string_view(error.what()).contains(cause)) throw;
}

void check_decoding(const host::Tokenizer& tokenizer, const Ids& ids, bool skip_special) {
  host::TextStream stream(tokenizer, {.skip_special = skip_special, .continues_text = skip_special});
  for (const std::int32_t id : ids) require(is_utf8(stream.push(id)), "each piece is whole characters");
  require(is_utf8(stream.finish()), "the last piece is whole characters");
}

void check_text(const host::Tokenizer& tokenizer, std::string_view text) {
  const Ids ids = tokenizer.encode(text, {.add_special = false});
  require(std::ranges::all_of(ids, [&](std::size_t id) { return id < tokenizer.size(); }),
          "a text's ids are in the vocabulary");
  const Ids framed = tokenizer.encode(text);
  require(ids.empty() || !std::ranges::search(framed, ids).empty(), "special tokens only go around a text");
  check_decoding(tokenizer, framed, false);
  check_decoding(tokenizer, tokenizer.encode(text, {.match_special = false}), true);

  Ids any(16);
  std::iota(any.begin(), any.end(), static_cast<std::int32_t>(text.size()) * 3 - 2);
  check_decoding(tokenizer, any, false);

  unless_refused("leaves no room", [&] {
    require(tokenizer.encode(text, {.max_tokens = 5}).size() <= 5, "a text is cut to fit");
    require(tokenizer.encode("", {.length_from_file = true}).size() <= 1U << 25, "padding is bounded");
  });
}

struct Marian : Folder {
  Marian() { fs::copy(TENON_SOURCE_DIR "/tests/text/samples/marian/source.spm", path()); }
};

}  // namespace

void check(std::string_view input) {
  static const Marian folder;
  const std::vector<std::string_view> parts = parts_of(input, 4);
  const bool is_marian = !parts[0].contains("\"model\"");
  folder.put("tokenizer.json", is_marian ? "" : parts[0]);
  folder.put("vocab.json", is_marian ? parts[0] : "");
  folder.put("tokenizer_config.json", parts[1]);
  folder.put("chat.json", parts[2]);
  const std::string text(parts[3].substr(0, host::text::valid_prefix(parts[3].substr(0, kLongestText))));

  folder.read_or_refuse<host::Error>([&] {
    const host::Tokenizer tokenizer(folder.path());
    check_text(tokenizer, text);
    const host::ChatFormat format(folder.path() / "chat.json");
    const host::Message messages[] = {
        {Role::system, text}, {Role::user, text}, {Role::assistant, text}, {Role::user, text}};
    check_decoding(tokenizer, format.encode(tokenizer, std::span(messages).subspan(1)), false);
    unless_refused("a system message",
                   [&] { require(is_utf8(format.render(messages)), "a conversation is UTF-8"); });
  });
}

}  // namespace tenon::fuzz
