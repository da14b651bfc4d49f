#include <array>

#include "host/text/components.h"
#include "host/text/unicode.h"

namespace tenon::host::text {
namespace {

/// A token with a character outside the byte alphabet, as an added one may have, stands for itself.
std::string from_byte_level(std::string_view token, bool /*first*/) {
  static constexpr auto kBytes = [] {
    std::array<int, byte_level_character(0xAD) + 1> bytes{};
    bytes.fill(-1);
    for (int byte = 0; byte < 256; ++byte) bytes[byte_level_character(byte)] = byte;
    return bytes;
  }();
  std::string bytes;
  bool in_alphabet = true;
  for_each_character(token, [&](std::string_view character) {
    const char32_t code = code_point(character);
    in_alphabet = in_alphabet && code < kBytes.size() && kBytes[code] >= 0;
    if (in_alphabet) bytes += static_cast<char>(kBytes[code]);
  });
  return in_alphabet ? bytes : std::string(token);
}

std::string after_space(std::string_view token, bool first) {
  return std::string(first ? "" : " ").append(token);
}

std::string repair_spaces(std::string_view token, bool /*first*/) {
  std::string text(token);
  for (const Repair& repair : kSpaceRepairs) {
    text = replace_all(text, string_pattern(std::string(repair.from)), repair.to);
  }
  return replace_all(text, string_pattern(" do not"), " don't");
}

/// Reads steps in the one order that can be streamed: those on single tokens, those that join them, then
/// Strip.
class DecoderReader {
 public:
  void read(const Setting& step) {
    const std::string type = step["type"].text();
    if (type == "Fuse") {
      stage_ = Stage::joined;
    } else if (type == "Strip") {
      read_strip(step);
    } else {
      read_token_step(step, type);
    }
  }

  Spelling spelling;
  std::vector<Spelling::Rewrite> rewrites;

 private:
  enum class Stage : std::uint8_t { tokens, byte_runs, joined };

  void read_token_step(const Setting& step, const std::string& type) {
    if (stage_ != Stage::tokens) step.refuse();
    if (type == "ByteLevel") {
      rewrites.emplace_back(from_byte_level);
      stage_ = Stage::joined;
    } else if (type == "ByteFallback") {
      spelling.byte_tokens = true;
      stage_ = Stage::byte_runs;
    } else if (type == "Replace") {
      rewrites.emplace_back(
          [replace = Replace(step)](std::string_view token, bool) { return replace(token); });
    } else if (type == "Metaspace") {
      read_metaspace(step);
    } else if (type == "WordPiece") {
      read_wordpiece(step);
    } else {
      step["type"].refuse();
    }
  }

  void read_metaspace(const Setting& step) {
    const Metaspace rule(step);
    const bool drops = rule.prepend != Metaspace::Prepend::never;
    rewrites.emplace_back([mark = string_pattern(rule.mark), drops](std::string_view token, bool first) {
      return replace_all(token, mark, first && drops ? "" : " ");
    });
    spelling.drops_leading_space = drops;
  }

  void read_wordpiece(const Setting& step) {
    rewrites.emplace_back([prefix = step["prefix"].text_or("##")](std::string_view token, bool first) {
      return !first && token.starts_with(prefix) ? std::string(token.substr(prefix.size()))
                                                 : after_space(token, first);
    });
    if (step["cleanup"].flag_or(true)) rewrites.emplace_back(repair_spaces);
    spelling.drops_leading_space = true;
  }

  void read_strip(const Setting& step) {
    const std::size_t start = step["start"].count();
    const bool strips_one_space = step["content"].text() == " " && start <= 1 && step["stop"].count() == 0;
    if (stage_ != Stage::joined || spelling.trim != Spelling::Trim::nothing || !strips_one_space)
      step.refuse();
    if (start == 0) return;
    spelling.trim = Spelling::Trim::first_space;
    spelling.drops_leading_space = true;
  }

  Stage stage_ = Stage::tokens;
};

}  // namespace

Spelling read_decoder(const Setting& setting) {
  if (!setting.present()) return {.rewrite = after_space, .drops_leading_space = true};
  DecoderReader reader;
  for (const Setting& step : steps_of(setting, "decoders")) reader.read(step);
  reader.spelling.rewrite = [rewrites = std::move(reader.rewrites), place = setting.place()](
                                std::string_view token, bool first) {
    std::string bytes(token);
    for (const Spelling::Rewrite& rewrite : rewrites) {
      bytes = rewrite(bytes, first);
      require_modest_growth(token.size(), bytes.size(), place);
    }
    return bytes;
  };
  return std::move(reader.spelling);
}

}  // namespace tenon::host::text
