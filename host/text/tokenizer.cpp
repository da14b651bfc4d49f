#include "host/text/tokenizer.h"

#include <algorithm>

#include "host/error.h"
#include "host/text/files.h"
#include "host/text/pipeline.h"

namespace tenon::host {
namespace {

using text::Framing;
using text::Ids;

void truncate(Ids& ids, std::size_t max_length, std::size_t added, bool cuts_start) {
  if (max_length < added) {
    throw Error("a limit of " + std::to_string(max_length) + " tokens leaves no room for the tokenizer's " +
                std::to_string(added) + " special tokens");
  }
  const std::size_t room = max_length - added;
  if (ids.size() <= room) return;
  if (cuts_start) ids.erase(ids.begin(), ids.end() - static_cast<std::ptrdiff_t>(room));
  ids.resize(room);
}

void pad(Ids& ids, const Framing& framing) {
  const std::size_t multiple = framing.padded_multiple;
  const std::size_t wanted = framing.padded_length.value_or(ids.size());
  const std::size_t length = (wanted + multiple - 1) / multiple * multiple;
  if (length <= ids.size()) return;
  ids.insert(framing.pads_start ? ids.begin() : ids.end(), length - ids.size(), framing.padding);
}

Ids frame(Ids ids, const Framing& framing, const EncodeOptions& options) {
  std::optional<std::size_t> max_length = options.max_tokens;
  if (!max_length && options.length_from_file) max_length = framing.max_length;
  if (max_length) {
    const std::size_t added = options.add_special ? framing.before.size() + framing.after.size() : 0;
    truncate(ids, *max_length, added, options.length_from_file && framing.cuts_start);
  }
  if (options.add_special) {
    ids.insert(ids.begin(), framing.before.begin(), framing.before.end());
    ids.append_range(framing.after);
  }
  if (options.length_from_file) pad(ids, framing);
  return ids;
}

}  // namespace

bool has_tokenizer(const std::filesystem::path& folder) {
  return text::file_exists(folder / "tokenizer.json") || text::file_exists(folder / "source.spm");
}

Tokenizer::Tokenizer(const std::filesystem::path& folder) : pipeline_(text::load_pipeline(folder)) {}

Ids Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  const Segment whole{text};
  return encode({&whole, 1}, options);
}

Ids Tokenizer::encode(std::span<const Segment> segments, const EncodeOptions& options) const {
  std::string whole;
  std::vector<text::Span> literal;
  for (const Segment& segment : segments) {
    text::require_utf8(segment.text);
    if (!segment.text.empty() && (segment.literal || !options.match_special)) {
      literal.push_back({whole.size(), whole.size() + segment.text.size()});
    }
    whole += segment.text;
  }
  return frame(pipeline_->encode(whole, literal), pipeline_->framing, options);
}

std::string Tokenizer::decode(std::span<const std::int32_t> ids, bool skip_special) const {
  TextStream stream(*this, {.skip_special = skip_special});
  std::string whole;
  for (const std::int32_t id : ids) whole += stream.push(id);
  return whole += stream.finish();
}

std::size_t Tokenizer::size() const {
  return std::max(pipeline_->model_tokens.id_limit(), pipeline_->added_tokens.id_limit());
}

std::optional<std::int32_t> Tokenizer::id_of(std::string_view token) const { return pipeline_->id_of(token); }

bool Tokenizer::is_special(std::int32_t id) const { return pipeline_->is_special(id); }

std::string Tokenizer::piece_bytes(std::int32_t id) const {
  const std::optional<std::string_view> token = pipeline_->token(id);
  return token && !is_special(id) ? pipeline_->spelling.spell(*token, false).bytes : "";
}

bool Tokenizer::drops_leading_space() const { return pipeline_->spelling.drops_leading_space; }

}  // namespace tenon::host
