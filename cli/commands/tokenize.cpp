#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/hub.h"
#include "cli/output.h"
#include "cli/text.h"

namespace tenon::cli {
namespace {

/// Nothing is compiled and no weights are fetched, so a family that Tenon lacks will do.
fs::path tokenizer_folder(const ModelFlags& flags) {
  if (!declaration_named(flags.model)) {
    if (fs::is_directory(flags.model)) return flags.model;
    if (is_hub_id(flags.model)) return hub_snapshot(flags.model, false);
  }
  return text_folder({}, flags, "`tokenize`");
}

}  // namespace

void tokenize(const ModelFlags& flags, const TextFlags& given) {
  const std::string text = read_verbatim(given);
  const std::vector<std::int32_t> ids =
      host::Tokenizer(tokenizer_folder(flags)).encode(text, {.length_from_file = true});
  if (flags.json) {
    print_json({{"ids", ids}});
  } else {
    fmt::print("{}\n", fmt::join(ids, " "));
  }
}

}  // namespace tenon::cli
