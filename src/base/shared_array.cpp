#include "base/shared_array.h"

#include "base/integers.h"

namespace twite::internal {

std::shared_ptr<void> share_bytes(size_t size, std::span<const std::byte> start) {
  if (size == 0) return nullptr;
  auto* const bytes = static_cast<std::byte*>(::operator new(size));
  std::fill(std::copy(start.begin(), start.end(), bytes), bytes + size, std::byte{});
  return {bytes, [](void* block) { ::operator delete(block); }};
}

std::shared_ptr<void> ArrayPool::cut(size_t size, std::span<const std::byte> start) {
  constexpr size_t kBlockBytes = 16 << 10;
  size = round_up(size, sizeof(int32_t));
  if (size > kBlockBytes / 16) return share_bytes(size, start);
  if (size > left_) block_ = share_bytes(left_ = kBlockBytes);
  std::byte* const bytes = static_cast<std::byte*>(block_.get()) + (left_ -= size);
  std::copy(start.begin(), start.end(), bytes);
  return {block_, bytes};
}

SharedArray<int32_t> ArrayPool::zeros(size_t count) {
  if (count > zeros_.size()) zeros_ = {cut(count * sizeof(int32_t)), count};
  SharedArray<int32_t> start = {zeros_.data_, count};
  start.is_zeros_ = 1;
  return start;
}

}  // namespace twite::internal
