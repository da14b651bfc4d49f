#include "codegen/weights/fit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "codegen/error.h"

namespace tenon::codegen {
namespace {

// A wrong prefix makes every tensor both missing and left over; a few rows show that as well as all would.
constexpr std::size_t kMaxRowsOfAKind = 12;

using Extents = std::vector<std::int64_t>;
using Row = std::array<std::string, 4>;

Extents without_ones(Extents extents) {
  std::erase(extents, 1);
  return extents;
}

Extents extents_of(const Shape& shape) {
  Extents extents;
  for (int axis = 0; axis < shape.rank; ++axis) extents.push_back(shape.features[axis].extent);
  return without_ones(extents);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t place = 1; place <= b.size(); ++place) {
      diagonal = std::exchange(row[place], std::min({row[place] + 1, row[place - 1] + 1,
                                                     diagonal + (letter == b[place - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string near_name(const std::string& name, const std::set<std::string>& candidates) {
  std::string best = "-";
  std::size_t least = name.size();
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(name, candidate);
    const bool near =
        3 * distance <= name.size() || candidate.ends_with("." + name) || name.ends_with("." + candidate);
    if (near && (distance < least || best == "-")) {
      least = distance;
      best = fmt::format("did you mean {}?", printable(candidate));
    }
  }
  return best;
}

/// What is wrong with `tensor` as a value of `shape`, as the table's first and last cell.
std::pair<std::string, std::string> compare(const Shape& shape, const StoredTensor& tensor) {
  const bool is_float =
      tensor.dtype != Dtype::kOther && tensor.dtype != Dtype::kI32 && tensor.dtype != Dtype::kI64;
  if (!is_float) return {"wrong type", tensor.dtype_name + ", not F32, F16, BF16 or F64"};
  Extents stored = without_ones(tensor.shape);
  if (stored == extents_of(shape)) return {};
  std::ranges::reverse(stored);
  return {"wrong shape",
          fmt::format("{}{}", tensor.shape, stored == extents_of(shape) ? " (transposed?)" : "")};
}

std::string format_table(const std::vector<Row>& rows) {
  std::array<std::size_t, 3> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::vector<std::string> lines;
  lines.reserve(rows.size());
  for (const Row& row : rows) {
    lines.push_back(fmt::format("  {:{}}  {:{}}  {:{}}  {}", row[0], widths[0], row[1], widths[1], row[2],
                                widths[2], row[3]));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace

std::string misfit_table(const Graph& graph, const std::map<std::string, StoredTensor>& tensors) {
  std::set<std::string> left_over;
  for (const auto& [name, tensor] : tensors) left_over.insert(name);
  std::map<std::string, std::vector<Row>> faults;
  for (const Node& node : graph.nodes) {
    for (int pass = 0; node.op == Op::kParameter && pass < graph.passes_of(node.name.loop); ++pass) {
      const std::string name = node.name.at(pass);
      left_over.erase(name);
      const auto [fault, found] = tensors.contains(name) ? compare(node.shape, tensors.at(name))
                                                         : std::pair<std::string, std::string>{"missing", ""};
      if (!fault.empty()) faults[fault].push_back({fault, name, to_string(node.shape), found});
    }
  }
  for (const TensorName& unused : graph.unused) {
    for (int pass = 0; pass < graph.passes_of(unused.loop); ++pass) {
      left_over.erase(unused.at(pass));
      left_over.erase(left_over.lower_bound(unused.at(pass) + '.'),
                      left_over.lower_bound(unused.at(pass) + '/'));  // '/' follows '.'.
    }
  }
  for (const std::string& name : left_over) {
    faults["left over"].push_back(
        {"left over", printable(name), "-", fmt::to_string(tensors.at(name).shape)});
  }
  if (faults.empty()) return "";

  std::vector<Row> rows{{"", "tensor", "declared", "in the file"}};
  for (const char* kind : {"missing", "left over", "wrong shape", "wrong type"}) {
    const std::vector<Row>& all = faults[kind];
    for (std::size_t place = 0; place < std::min(all.size(), kMaxRowsOfAKind); ++place) {
      rows.push_back(all[place]);
      if (rows.back()[3].empty()) rows.back()[3] = near_name(all[place][1], left_over);
    }
    if (all.size() > kMaxRowsOfAKind) {
      rows.push_back({kind, fmt::format("and {} more", all.size() - kMaxRowsOfAKind), "", ""});
    }
  }
  return format_table(rows) +
         (left_over.empty()
              ? ""
              : "\n  `unused(p / \"name\")` in the declaration allows tensors that the model does not read");
}

}  // namespace tenon::codegen
