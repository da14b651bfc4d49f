#include "cli/text.h"

#include "cli/cache.h"
#include "cli/output.h"
#include "cli/process.h"
#include "cli/toolchain.h"
#include "host/pipeline/text_file.h"
#include "host/text/document.h"
#include "host/text/files.h"
#include "host/text/utf8.h"

namespace tenon::cli {

std::optional<fs::path> settings_folder(const Model& model, const ModelFlags& flags) {
  return model.folder ? model.folder : flags.weights;
}

std::optional<fs::path> find_text_folder(const Model& model, const ModelFlags& flags) {
  const std::optional<fs::path> folder = settings_folder(model, flags);
  return folder && host::has_tokenizer(*folder) ? folder : std::nullopt;
}

fs::path text_folder(const Model& model, const ModelFlags& flags, std::string_view use) {
  if (const std::optional<fs::path> folder = find_text_folder(model, flags)) return *folder;
  if (model.folder) return *model.folder;  // The tokenizer says best what is missing there.
  throw Error(
      "{} needs a tokenizer, and {} has none\n  give as --weights a folder that also has a tokenizer.json",
      use, flags.model);
}

std::string checked_text(std::string text, std::string_view flag) {
  const std::size_t valid = host::text::valid_prefix(text);
  if (valid < text.size()) throw Error("{} is not valid UTF-8 at byte offset {}", flag, valid);
  return text;
}

std::string read_prompt(const TextFlags& given) {
  if (!given.file) return checked_text(given.text, "--prompt");
  host::TextFile file(*given.file);
  std::string text = file.joined_lines();
  if (text.empty()) throw Error("{} is empty\n  to start from nothing, pass --prompt \"\"", file.name());
  return text;
}

std::string read_verbatim(const TextFlags& given) {
  if (!given.file) return read_prompt(given);
  host::TextFile file(*given.file);
  std::string text = file.verbatim();
  if (text.contains('\0')) {
    note("{} has zero bytes, which count as text; is it UTF-16 without its mark?", file.name());
  } else if (text.contains('\r')) {
    note("{} has carriage returns, which count as text", file.name());
  }
  return text;
}

bool has_chat_template(const fs::path& folder) {
  return host::text::file_exists(folder / "chat_template.jinja") ||
         host::text::Document::if_present(folder / "tokenizer_config.json").root()["chat_template"].present();
}

host::ChatFormat chat_format(const fs::path& folder) {
  const fs::path script = tenon_root() / "host/text/chat_template.py";
  std::string key = codegen::read_file(script);
  for (const char* name : host::kChatFiles) {
    if (host::text::file_exists(folder / name)) {
      key += fmt::format("\n{}\n{}", name, host::text::read_file(folder / name));
    }
  }
  const fs::path format = cache_entry("chat", key, ".json");
  if (!fs::exists(format)) {
    const codegen::Draft draft(format);
    const Captured result = run_quietly({"python3", script, fs::absolute(folder), draft.path});
    if (!result.succeeded) {
      const std::string_view reason = std::string_view(result.printed).substr(0, result.printed.rfind('\n'));
      constexpr std::string_view kKind = "error: ";
      if (reason.starts_with(kKind)) throw Error("{}", reason.substr(kKind.size()));
      throw Error("python3 failed on the chat template of {}\n{}", folder.string(), reason);
    }
    draft.commit(format);
  }
  return host::ChatFormat(format);
}

}  // namespace tenon::cli
