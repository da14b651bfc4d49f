#include <algorithm>
#include <charconv>
#include <utility>

#include "host/text/pipeline.h"
#include "host/text/tokenizer.h"

namespace tenon::host {
namespace {

using Trim = text::Spelling::Trim;

constexpr std::string_view kReplacementCharacter = "\uFFFD";

/// The byte that a token such as "<0x0A>" stands for.
std::optional<char> byte_of(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return {};
  unsigned char value = 0;
  if (std::from_chars(&token[3], &token[5], value, 16).ptr != &token[5]) return {};
  return static_cast<char>(value);
}

/// Takes all of `bytes` but a character that may still be completed. What cannot be becomes U+FFFD.
std::string take_characters(std::string& bytes, bool last) {
  std::string taken;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const text::Scan scan = text::scan_character(rest);
    if (scan.state == text::Scan::State::unfinished && !last) break;
    taken += scan.state == text::Scan::State::whole ? rest.substr(0, scan.size) : kReplacementCharacter;
    rest.remove_prefix(scan.size);
  }
  bytes.erase(0, bytes.size() - rest.size());
  return taken;
}

/// Takes all of `pending`, repaired, but an end that may still grow into `repair.from`.
std::string take_repaired(std::string& pending, const text::Repair& repair, bool last) {
  std::string taken;
  std::string_view rest = pending;
  while (!rest.empty()) {
    if (rest.starts_with(repair.from)) {
      taken += repair.to;
      rest.remove_prefix(repair.from.size());
    } else if (!last && repair.from.starts_with(rest)) {
      break;
    } else {
      taken += rest.front();
      rest.remove_prefix(1);
    }
  }
  pending.erase(0, pending.size() - rest.size());
  return taken;
}

}  // namespace

text::Spelling::Piece text::Spelling::spell(std::string_view token, bool first) const {
  std::string bytes = rewrite(token, first);
  const std::optional<char> byte = byte_tokens ? byte_of(bytes) : std::nullopt;
  return byte ? Piece{{*byte}, true} : Piece{std::move(bytes)};
}

TextStream::TextStream(const Tokenizer& tokenizer, const DecodeOptions& options)
    : pipeline_(tokenizer.pipeline_),
      skip_special_(options.skip_special),
      first_token_(!options.continues_text),
      at_start_(!options.continues_text),
      partial_matches_(pipeline_->spelling.tidies_spaces ? std::size(text::kSpaceRepairs) : 0) {}

std::string TextStream::push(std::int32_t id) {
  const std::optional<std::string_view> token = pipeline_->token(id);
  const bool special = pipeline_->is_special(id);
  if (!token || (special && skip_special_)) return "";

  const text::Spelling& spelling = pipeline_->spelling;
  const bool restarts = special && spelling.restarts_after_special;
  const auto [bytes, is_byte_token] = spelling.spell(*token, first_token_);
  first_token_ = restarts || (first_token_ && spelling.restarts_after_special && bytes.empty());
  if (is_byte_token) {
    byte_run_ += bytes;
    return "";
  }
  partial_character_ += end_byte_run() + bytes + (restarts ? " " : "");
  return tidy(trim(take_characters(partial_character_, false)), false);
}

std::string TextStream::finish() {
  partial_character_ += end_byte_run();
  return tidy(trim(take_characters(partial_character_, true)), true);
}

// One broken character spoils a whole run of byte tokens in `tokenizers`, so none of it is final before its
// end.
std::string TextStream::end_byte_run() {
  std::string run = std::exchange(byte_run_, "");
  if (text::valid_prefix(run) == run.size()) return run;
  std::string spoiled;
  for (std::size_t i = 0; i < run.size(); ++i) spoiled += kReplacementCharacter;
  return spoiled;
}

std::string TextStream::trim(std::string piece) {
  const Trim rule = pipeline_->spelling.trim;
  if (rule == Trim::first_space && !piece.empty() && std::exchange(at_start_, false) && piece[0] == ' ') {
    piece.erase(0, 1);
  }
  if (rule != Trim::both_ends) return piece;

  if (at_start_) piece.erase(0, piece.find_first_not_of(' '));
  const std::size_t end = piece.find_last_not_of(' ') + 1;
  if (end == 0) {
    trailing_spaces_ += piece;
    return "";
  }
  at_start_ = false;
  return std::exchange(trailing_spaces_, piece.substr(end)) + piece.substr(0, end);
}

std::string TextStream::tidy(std::string piece, bool last) {
  for (std::size_t i = 0; i < partial_matches_.size(); ++i) {
    piece = take_repaired(partial_matches_[i] += piece, text::kSpaceRepairs[i], last);
  }
  return piece;
}

}  // namespace tenon::host
