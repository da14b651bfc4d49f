// Lookup tables for tokens. They are flat, since loading is mostly filling them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon::host::text {

using Id = std::int32_t;
using Ids = std::vector<Id>;

/// Many strings in one allocation.
class StringList {
 public:
  void push_back(std::string_view text) { bounds_.push_back(bytes_.append(text).size()); }
  [[nodiscard]] std::size_t size() const { return bounds_.size() - 1; }
  std::string_view operator[](std::size_t i) const {
    return {bytes_.data() + bounds_[i], bounds_[i + 1] - bounds_[i]};
  }

 private:
  std::string bytes_;
  std::vector<std::size_t> bounds_{0};
};

/// Tokens by id, and ids by token.
class Vocabulary {
 public:
  /// Of two entries with the same token or the same id, the later one is found. Returns whether the token is
  /// new.
  bool add(std::string_view token, Id id);

  [[nodiscard]] std::optional<Id> find(std::string_view token) const;
  [[nodiscard]] std::optional<std::string_view> token(Id id) const;
  [[nodiscard]] std::size_t entries() const { return ids_.size(); }
  /// One more than the highest id.
  [[nodiscard]] std::size_t id_limit() const { return entry_of_id_.size(); }

 private:
  static constexpr std::int32_t kNoEntry = -1;

  [[nodiscard]] std::size_t slot_of(std::string_view token) const;

  StringList tokens_;  // By entry.
  Ids ids_;            // By entry.
  std::vector<std::int32_t> entry_of_id_;
  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(16, kNoEntry);
};

/// A hash map whose keys are pairs of numbers that are not negative.
template <class Value>
class PairMap {
 public:
  [[nodiscard]] const Value* find(std::int32_t first, std::int32_t second) const {
    const Slot& slot = slots_[slot_of(first, second)];
    return slot.first < 0 ? nullptr : &slot.value;
  }

  void set(std::int32_t first, std::int32_t second, Value value) {
    if (2 * ++writes_ > slots_.size()) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.first >= 0) slots_[slot_of(slot.first, slot.second)] = slot;
      }
    }
    slots_[slot_of(first, second)] = {first, second, value};
  }

 private:
  struct Slot {
    std::int32_t first = -1;
    std::int32_t second = 0;
    Value value{};
  };

  [[nodiscard]] std::size_t slot_of(std::int32_t first, std::int32_t second) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const std::uint64_t key = static_cast<std::uint64_t>(first) << 24 ^ static_cast<std::uint64_t>(second);
    for (std::size_t i = key * kGoldenRatio >> 36;; ++i) {
      const std::size_t index = i & (slots_.size() - 1);
      const Slot& slot = slots_[index];
      if (slot.first < 0 || (slot.first == first && slot.second == second)) return index;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::size_t writes_ = 0;
};

/// Finds the keys that a text starts with.
class Trie {
 public:
  struct Match {
    std::int32_t value;
    std::size_t size;
  };

  /// `value` is not negative. An empty key never matches.
  void add(std::string_view key, std::int32_t value);

  /// Shortest first.
  template <class Visit>
  void for_each_prefix(std::string_view text, const Visit& visit) const {
    std::int32_t node = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const std::int32_t* child = children_.find(node, static_cast<unsigned char>(text[i]));
      if (child == nullptr) return;
      node = *child;
      if (values_[node] >= 0) visit(Match{values_[node], i + 1});
    }
  }

  [[nodiscard]] std::optional<Match> longest_prefix(std::string_view text) const {
    std::optional<Match> longest;
    for_each_prefix(text, [&](Match match) { longest = match; });
    return longest;
  }

 private:
  PairMap<std::int32_t> children_;
  std::vector<std::int32_t> values_{-1};  // By node.
};

}  // namespace tenon::host::text
