// Most changes to the bytes of JSON only break its syntax. This changes the tree of one part of an input.
#include <cstdint>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <span>
#include <string>

#include "tests/fuzz/parts.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

namespace tenon::fuzz {
namespace {

using nlohmann::json;
using Random = std::minstd_rand;

constexpr std::size_t kMostParts = 4;

/// The dictionary's words, which serve as keys and as values.
std::vector<std::string> words{"type"};

template <class Items>
auto& one_of(Items& items, Random& random) {
  return *std::next(items.begin(), static_cast<std::ptrdiff_t>(random() % items.size()));
}

/// Each level is as likely as the next, so that a long vocabulary does not take all the changes.
json& somewhere(json& value, Random& random) {
  if (!value.is_structured() || value.empty() || random() % 4 == 0) return value;
  return somewhere(one_of(value, random), random);
}

/// `value` after one of libFuzzer's own changes to its bytes.
std::string mutated(std::string value) {
  const std::size_t size = value.size();
  value.resize(size + 16);
  value.resize(LLVMFuzzerMutate(value.data(), size, value.size()));
  return value;
}

json new_value(const json& old, json& donor, Random& random) {
  static const json edges =
      json::parse(R"([null, true, false, -1, 0, 1, 2, 3, 0.5, 1025, 16777217, 2147483648,
      4611686018427387904, 18446744073709551615, 1e-300, 1e300, "", " ", "é", "\u001b\"\\", [], {}, [[]]])");
  switch (random() % 4) {
    case 0: return one_of(edges, random);
    case 1: return one_of(words, random);
    case 2: return somewhere(donor, random);
    default: break;
  }
  if (old.is_string()) return mutated(old);
  if (old.is_boolean()) return old == false;
  return random() % (2U << random() % 20);
}

void change(json& tree, json donor, Random& random) {
  json& place = somewhere(tree, random);
  const json value = new_value(place, donor, random);
  if (!place.is_structured() || random() % 8 == 0) {
    place = value;
  } else if (!place.empty() && random() % 3 == 0) {
    place.erase(std::next(place.begin(), static_cast<std::ptrdiff_t>(random() % place.size())));
  } else if (place.is_array()) {
    place.push_back(value);
  } else if (const auto member = donor.find(one_of(words, random)); member != donor.end()) {
    place[member.key()] = *member;
  } else {
    place[one_of(words, random)] = value;
  }
}

/// `input` with one part changed, perhaps with values from the same part of `other`. Empty if that is not
/// JSON.
std::string changed(std::string_view input, std::string_view other, Random& random) {
  const std::size_t index = random() % 2 == 0 ? 0 : random() % kMostParts;
  const std::string_view part = parts_of(input, kMostParts)[index];
  const auto parse = [](std::string_view text) {
    // Copying and printing a tree are recursive.
    const auto is_shallow = [](int depth, json::parse_event_t, json&) { return depth < 80; };
    return json::parse(text, is_shallow, /*allow_exceptions=*/false);
  };
  json tree = parse(part);
  const json donor = parse(parts_of(other, kMostParts)[index]);
  if (tree.is_discarded() || donor.is_discarded()) return "";
  change(tree, donor, random);
  return std::string(input).replace(part.data() - input.data(), part.size(),
                                    tree.dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  constexpr std::string_view kFlag = "-dict=";
  for (const std::string_view argument : std::span(*arguments, *count)) {
    if (!argument.starts_with(kFlag)) continue;
    std::ifstream file{std::string(argument.substr(kFlag.size()))};
    for (std::string line; std::getline(file, line);) words.push_back(json::parse(line));
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  Random random(seed);
  const std::string result = random() % 4 == 0 ? "" : changed({data, size}, {data, size}, random);
  return result.empty() ? LLVMFuzzerMutate(data, size, room) : result.copy(data, room);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const char* data, std::size_t size, const char* other,
                                                 std::size_t other_size, char* out, std::size_t room,
                                                 unsigned seed) {
  Random random(seed);
  return changed({data, size}, {other, other_size}, random).copy(out, room);
}

}  // namespace tenon::fuzz
