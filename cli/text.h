// The text that a command is given, and the files that turn it into ids.
#pragma once

#include <optional>
#include <string>

#include "cli/commands/commands.h"
#include "cli/model.h"
#include "host/text/chat.h"

namespace tenon::cli {

/// A checkpoint's own folder, or for a declaration what is given as --weights.
std::optional<fs::path> settings_folder(const Model& model, const ModelFlags& flags);
/// That folder, if it has a tokenizer.
std::optional<fs::path> find_text_folder(const Model& model, const ModelFlags& flags);
/// The same, or an error that names `use`.
fs::path text_folder(const Model& model, const ModelFlags& flags, std::string_view use);

/// Throws, with the offset, unless the value of `flag` is UTF-8.
std::string checked_text(std::string text, std::string_view flag);

/// The same text however a file's lines end.
std::string read_prompt(const TextFlags& given);
/// A file's text with its own line ends, for `tokenize`, which shows what each character becomes.
std::string read_verbatim(const TextFlags& given);

bool has_chat_template(const fs::path& folder);
/// The checkpoint's chat template, which is specialised once.
host::ChatFormat chat_format(const fs::path& folder);

}  // namespace tenon::cli
