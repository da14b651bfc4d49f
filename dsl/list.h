#pragma once

#include <cstddef>

namespace tenon::detail {

/// A growing array for constant evaluation, where std::vector costs a compiler several times as many steps.
template <class T>
class List {
 public:
  constexpr List() = default;
  List(const List&) = delete;
  List& operator=(const List&) = delete;
  constexpr ~List() { delete[] items_; }

  constexpr void push_back(const T& item) {
    if (size_ == capacity_) {
      capacity_ = capacity_ == 0 ? 64 : 4 * capacity_;
      T* grown = new T[capacity_];
      for (std::size_t place = 0; place < size_; ++place) grown[place] = items_[place];
      delete[] items_;
      items_ = grown;
    }
    items_[size_++] = item;
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  [[nodiscard]] constexpr T& operator[](std::size_t place) const { return items_[place]; }
  [[nodiscard]] constexpr T* begin() const { return items_; }
  [[nodiscard]] constexpr T* end() const { return items_ + size_; }

 private:
  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace tenon::detail
