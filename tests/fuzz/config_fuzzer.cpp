// The input's parts are config.json and generation_config.json. They become a declaration, which is not
// compiled.
#include <cctype>
#include <set>

#include "cli/families/family.h"
#include "codegen/error.h"
#include "host/error.h"
#include "host/pipeline/generation_settings.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/parts.h"

namespace tenon::fuzz {
namespace {

/// The words of a text: runs of letters, digits and underscores.
std::set<std::string> words_of(std::string_view text) {
  std::set<std::string> words;
  std::string word;
  for (const unsigned char c : std::string(text) + ' ') {
    if (std::isalnum(c) != 0 || c == '_') {
      word += static_cast<char>(c);
    } else if (!word.empty()) {
      words.insert(std::exchange(word, ""));
    }
  }
  return words;
}

/// All words of the mappings' own source.
std::set<std::string> our_words() {
  std::string source;
  for (const auto& file : fs::directory_iterator(TENON_SOURCE_DIR "/cli/families")) {
    source += codegen::read_file(file);
  }
  return words_of(source + " encoder_of decoder_of");
}

/// A number, a pattern of layers, or a word of our own. "inf" and "nan" are none of these.
bool is_ours(const std::string& word) {
  static const std::set<std::string> ours = our_words();
  const auto is_made_of = [&](const char* letters) { return word.find_first_not_of(letters) == word.npos; };
  return is_made_of("0123456789e") || is_made_of("fs") || ours.contains(word) ||
         (word.ends_with("Config") && ours.contains(word.substr(0, word.rfind("Config"))));
}

void check_source(std::string_view source) {
  require(std::ranges::all_of(words_of(source), is_ours), "no word of a checkpoint reaches the declaration");
  require(source.find_first_of("\\'*?") == source.npos && std::ranges::count(source, ';') == 2 &&
              std::ranges::count(source, '\n') == 4,
          "a declaration is one include and two statements");
}

}  // namespace

void check(std::string_view input) {
  static const Folder folder;
  const std::vector<std::string_view> parts = parts_of(input, 2);
  folder.put("config.json", parts[0]);
  folder.put("generation_config.json", parts[1]);

  folder.read_or_refuse<host::Error>([&] {
    folder.read_or_refuse<codegen::Error>([&] {
      const cli::Config config(folder.path() / "config.json");
      const cli::Config generation(host::generation_file(folder.path()));
      const std::optional<int> context = input.size() % 2 == 0 ? std::optional(64) : std::nullopt;
      check_source(cli::family_source({config, generation, nullptr, context}));
    });
  });
  folder.read_or_refuse<host::Error>([&] {
    const host::GenerationSettings settings = host::read_generation_settings(folder.path());
    require(settings.num_beams >= 1 && settings.num_beams <= host::kMaxSequences &&
                settings.temperature >= 0 && settings.top_p <= 1 && settings.repetition_penalty > 0 &&
                settings.new_tokens_after(1) >= 0,
            "settings are in range");
  });
}

}  // namespace tenon::fuzz
