#include "cli/ids.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "cli/flags.h"

namespace tenon::cli {
namespace {

bool parts_cells(char letter) { return letter == ',' || letter == ';'; }

/// A spreadsheet pads a row's ends with empty cells, but one between two ids stands for an id that is lost.
void refuse_empty_cells(std::string_view text, std::string_view where) {
  int line = 1;
  bool has_id = false;
  int separators = 0;  // Since the last id.
  for (const char letter : text) {
    if (letter == '\n') {
      ++line;
      has_id = false;
    } else if (parts_cells(letter)) {
      ++separators;
    } else if (letter != ' ' && letter != '\t' && letter != '\r') {
      if (has_id && separators > 1)
        throw Error("{}: line {} has an empty cell between two ids\n  fill or remove it", where, line);
      has_id = true;
      separators = 0;
    }
  }
}

}  // namespace

codegen::Array parse_ids(std::string text, std::string_view where) {
  refuse_empty_cells(text, where);
  codegen::Array ids;
  std::ranges::replace_if(text, parts_cells, ' ');
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    double id = 0;  // NumPy saves 6 as 6.0e+00.
    const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), id);
    if (failure != std::errc{} || end != word.data() + word.size() || !std::isfinite(id) ||
        id != std::floor(id)) {
      throw Error("{}: {:?} is not a token id\n  give whole numbers, such as 0,1,2", where,
                  word.substr(0, 40));
    }
    ids.values.push_back(id);
  }
  ids.rows = std::ssize(ids.values);
  return ids;
}

void check_ids(const codegen::Array& ids, int vocabulary, std::string_view where) {
  for (std::size_t place = 0; place < ids.values.size(); ++place) {
    const double id = ids.values[place];
    if (id >= 0 && id < vocabulary && id == std::floor(id)) continue;
    throw Error("the token id {} at position {} of {} is out of range\n  the model's ids go from 0 to {}", id,
                place, where, vocabulary - 1);
  }
}

}  // namespace tenon::cli
