#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/memory_budget.h"
#include "twite/status.h"

namespace twite::internal {

// Owned memory on a cache-line boundary, whose allocation can fail without an abort. It counts
// against the memory limit, so anything that a model can make large belongs in one.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;

  // When a small buffer gets its pages. A large one waits until they are touched.
  // kOwn is mapped apart from the heap, for memory that may never be used.
  enum class Pages : uint8_t { kNow, kWhenTouched, kOwn };

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  // Makes room for `bytes`; data() is then never null. Growing gives fresh, zeroed memory, and a
  // failure leaves the buffer as it was.
  Status reserve(size_t bytes, Pages pages = Pages::kNow);

  // Takes fresh, zeroed memory of just this size, even if that is less.
  Status renew(size_t bytes, Pages pages = Pages::kNow);

  std::byte* data() const { return data_; }
  size_t capacity() const { return charge_.bytes(); }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(mapped_bytes_, other.mapped_bytes_);
    std::swap(data_, other.data_);
    charge_.swap(other.charge_);
  }

  void release();

  void* block_ = nullptr;
  size_t mapped_bytes_ = 0;  // Unless the block is from the heap.
  std::byte* data_ = nullptr;
  Charge charge_;
};

// For memory that is about to be filled: its pages come in one call, not a fault each.
void fetch_pages(std::byte* data, size_t bytes);

// For all of a Buffer's memory, before it is touched.
void keep_to_small_pages(std::byte* data, size_t bytes);

}  // namespace twite::internal
