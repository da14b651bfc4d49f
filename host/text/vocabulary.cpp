#include "host/text/vocabulary.h"

namespace tenon::host::text {

bool Vocabulary::add(std::string_view token, Id id) {
  const auto entry = static_cast<std::int32_t>(entries());
  if (2 * entries() >= slots_.size()) {
    slots_.assign(4 * slots_.size(), kNoEntry);
    for (std::int32_t old = 0; old < entry; ++old) slots_[slot_of(tokens_[old])] = old;
  }
  tokens_.push_back(token);
  ids_.push_back(id);
  if (std::cmp_greater_equal(id, id_limit())) entry_of_id_.resize(id + 1, kNoEntry);
  entry_of_id_[id] = entry;
  return std::exchange(slots_[slot_of(token)], entry) == kNoEntry;
}

std::optional<Id> Vocabulary::find(std::string_view token) const {
  const std::int32_t entry = slots_[slot_of(token)];
  if (entry == kNoEntry) return {};
  return ids_[entry];
}

std::optional<std::string_view> Vocabulary::token(Id id) const {
  if (static_cast<std::size_t>(id) >= id_limit() || entry_of_id_[id] == kNoEntry) return {};
  return tokens_[entry_of_id_[id]];
}

std::size_t Vocabulary::slot_of(std::string_view token) const {
  for (std::size_t i = std::hash<std::string_view>{}(token);; ++i) {
    const std::size_t slot = i & (slots_.size() - 1);
    if (slots_[slot] == kNoEntry || tokens_[slots_[slot]] == token) return slot;
  }
}

void Trie::add(std::string_view key, std::int32_t value) {
  std::int32_t node = 0;
  for (const unsigned char byte : key) {
    if (const std::int32_t* child = children_.find(node, byte)) {
      node = *child;
    } else {
      const auto added = static_cast<std::int32_t>(values_.size());
      values_.push_back(-1);
      children_.set(std::exchange(node, added), byte, added);
    }
  }
  values_[node] = value;
}

}  // namespace tenon::host::text
