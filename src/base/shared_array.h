#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twite::internal {

// A copy of the bytes, with zeros after them up to `size`, and aligned for any number.
std::shared_ptr<void> share_bytes(size_t size, std::span<const std::byte> start = {});

// Elements that never change, and that copies share.
template <class T>
class SharedArray {
 public:
  SharedArray() = default;
  SharedArray(std::initializer_list<T> elements) : SharedArray(std::vector<T>(elements)) {}
  SharedArray(std::vector<T> elements) : size_(elements.size()) {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(elements));
    data_ = {owner, owner->data()};
  }
  SharedArray(std::shared_ptr<const void> data, size_t size)
      : data_(std::move(data)), size_(size) {}

  const T* data() const { return static_cast<const T*>(data_.get()); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T& operator[](size_t index) const { return data()[index]; }

  // At once, for an ArrayPool's zeros.
  bool are_all(T value) const {
    if (is_zeros_ && value == 0) return true;
    return std::all_of(begin(), end(), [&](T element) { return element == value; });
  }

  bool operator==(const SharedArray& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  friend class ArrayPool;

  std::shared_ptr<const void> data_;
  size_t size_ : 8 * sizeof(size_t) - 1 = 0;
  size_t is_zeros_ : 1 = 0;
};

// The same for text. A zero follows it, for the C APIs.
class SharedText {
 public:
  SharedText() = default;
  SharedText(std::string_view text)
      : letters_(share_bytes(text.size() + 1, std::as_bytes(std::span(text))), text.size()) {}
  SharedText(const char* text) : SharedText(std::string_view(text)) {}
  SharedText(const std::string& text) : SharedText(std::string_view(text)) {}
  explicit SharedText(SharedArray<char> letters) : letters_(std::move(letters)) {}

  const char* c_str() const { return empty() ? "" : letters_.data(); }
  size_t size() const { return letters_.size(); }
  bool empty() const { return letters_.empty(); }
  operator std::string_view() const { return {c_str(), size()}; }
  bool operator==(std::string_view other) const { return std::string_view(*this) == other; }

 private:
  SharedArray<char> letters_;
};

// Cuts arrays from blocks that they share, so that a model's thousands take few allocations.
class ArrayPool {
 public:
  // As share_bytes(), but aligned only for 32 bits.
  std::shared_ptr<void> cut(size_t size, std::span<const std::byte> start = {});

  SharedArray<int32_t> zeros(size_t count);

 private:
  std::shared_ptr<void> block_;
  size_t left_ = 0;  // At its start.
  SharedArray<int32_t> zeros_;
};

}  // namespace twite::internal
