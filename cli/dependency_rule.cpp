#include "cli/dependency_rule.h"

#include <algorithm>
#include <utility>

namespace tenon::cli {

std::string dependency_rule(const fs::path& target, const std::vector<fs::path>& dependencies) {
  const auto escaped = [](const fs::path& file) {
    std::string text;
    for (const char letter : fs::absolute(file).string()) {
      if (letter == ' ' || letter == '#' || letter == '$') text += letter == '$' ? '$' : '\\';
      text += letter;
    }
    return text;
  };
  std::string rule = escaped(target) + ":";
  for (const fs::path& file : dependencies) rule += " \\\n  " + escaped(file);
  return rule + "\n";
}

std::vector<fs::path> folders_to_watch(const fs::path& path) {
  std::vector<fs::path> folders;
  if (fs::is_directory(path)) folders.push_back(path);
  fs::path walked;
  for (const fs::path& step : fs::absolute(path)) {
    if (fs::is_symlink(walked / step)) folders.push_back(walked);
    walked /= step;
  }
  // Each build changes its own folders.
  std::erase_if(folders, [](const fs::path& folder) { return fs::exists(folder / "CMakeFiles"); });
  return folders;
}

std::vector<fs::path> dependencies_in(std::string_view rule) {
  std::vector<fs::path> files;
  std::string word;
  for (std::size_t place = rule.find(':') + 1; place < rule.size(); ++place) {
    const std::string_view rest = rule.substr(place);
    const std::size_t slashes = std::min(rest.find_first_not_of('\\'), rest.size() - 1);
    if (slashes % 2 == 1 && (rest[slashes] == ' ' || rest[slashes] == '\t')) {
      word.append(slashes / 2, '\\') += rest[slashes];  // Backslashes are doubled only before a blank.
      place += slashes;
    } else if (rest.starts_with("\\#") || rest.starts_with("$$")) {
      word += rule[++place];
    } else if (!rest.starts_with(' ') && !rest.starts_with('\n') && !rest.starts_with("\\\n")) {
      word += rest[0];
    } else if (!word.empty()) {
      files.emplace_back(std::exchange(word, ""));
    }
  }
  return files;
}

}  // namespace tenon::cli
