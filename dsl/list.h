#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::detail {

/// A growing array for constant evaluation, where std::vector costs a compiler several times as many steps.
template <class T>
class List {
 public:
  constexpr List() = default;

  /// A list in the caller's array, which must have room for all that is pushed.
  constexpr explicit List(T* storage) : items_(storage), capacity_(SIZE_MAX) {}

  List(const List&) = delete;
  List& operator=(const List&) = delete;
  constexpr ~List() {
    if (capacity_ != SIZE_MAX) delete[] items_;
  }

  /// Adds an item and gives it to fill in.
  constexpr T& grow() {
    if (size_ == capacity_) {
      capacity_ = capacity_ == 0 ? 64 : 4 * capacity_;
      T* grown = new T[capacity_];
      for (std::size_t place = 0; place < size_; ++place) grown[place] = items_[place];
      delete[] items_;
      items_ = grown;
    }
    return items_[size_++];
  }

  constexpr void shrink(std::size_t size) { size_ = size; }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr T& operator[](std::size_t place) const { return items_[place]; }
  [[nodiscard]] constexpr T* begin() const { return items_; }
  [[nodiscard]] constexpr T* end() const { return items_ + size_; }

 private:
  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// A set of well-mixed numbers, chained in a fixed number of buckets.
class HashSet {
 public:
  /// Returns whether `hash` is new.
  constexpr bool insert(std::uint64_t hash) {
    std::size_t& newest = buckets_[hash % kBuckets];
    for (std::size_t link = newest; link != 0; link = entries_[link - 1].older) {
      if (entries_[link - 1].hash == hash) return false;
    }
    entries_.grow() = {hash, newest};
    newest = entries_.size();
    return true;
  }

 private:
  static constexpr std::size_t kBuckets = 509;  // A prime near the number of tensors in a large checkpoint.

  struct Entry {
    std::uint64_t hash;
    std::size_t older;  ///< Links count from 1.
  };
  std::size_t buckets_[kBuckets]{};
  List<Entry> entries_;
};

}  // namespace tenon::detail
