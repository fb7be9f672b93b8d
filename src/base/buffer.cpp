#include "base/buffer.h"

#if defined(__linux__)
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <cstdint>
#include <cstdlib>

#include "base/errors.h"
#include "base/headroom.h"
#include "base/poison.h"

namespace twite::internal {

namespace {

// A larger buffer may never be used to its end.
constexpr size_t kMostFetchedBytes = 1 << 20;

// Smaller buffers are like the rest of a graph's description, for which room is asked beforehand.
constexpr size_t kLeastCheckedBytes = 4 << 10;

#if defined(MADV_HUGEPAGE) && UINTPTR_MAX > UINT32_MAX
constexpr size_t kHugePage = 2 << 20;

// Only a hint.
void ask_for_huge_pages(std::byte* data, size_t bytes) { madvise(data, bytes, MADV_HUGEPAGE); }
#else
constexpr size_t kHugePage = 0;

void ask_for_huge_pages(std::byte* /*data*/, size_t /*bytes*/) {}
#endif

#if defined(__linux__) && !defined(TWITE_HAS_ASAN)
constexpr size_t kLeastMappedBytes = 64 << 10;

void* map_zeros(size_t bytes) {
  void* const pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED ? pages : nullptr;
}

void unmap(void* block, size_t bytes) { munmap(block, bytes); }
#else
constexpr size_t kLeastMappedBytes = SIZE_MAX;

void* map_zeros(size_t /*bytes*/) { return nullptr; }
void unmap(void* /*block*/, size_t /*bytes*/) {}
#endif

}  // namespace

Buffer::~Buffer() { release(); }

void Buffer::release() {
  if (mapped_bytes_ != 0) return unmap(block_, mapped_bytes_);
  std::free(block_);
}

Status Buffer::reserve(size_t bytes, Pages pages) {
  return data_ != nullptr && bytes <= capacity() ? Status() : renew(bytes, pages);
}

Status Buffer::renew(size_t bytes, Pages pages) {
  const size_t old_bytes = capacity();
  TWITE_TRY(charge_.set(bytes));
  const bool is_huge = kHugePage != 0 && bytes >= kHugePage / 2;
  // The heap might clear a large block that it has used before, and so give it small pages.
  const bool is_mapped = bytes >= kLeastMappedBytes && (is_huge || pages == Pages::kOwn);
  const size_t alignment = is_huge ? kHugePage : kAlignment;
  const size_t slack = is_huge ? kHugePage * 3 / 2 : kAlignment;
  const bool may_fit =
      bytes <= PTRDIFF_MAX - slack && (bytes < kLeastCheckedBytes || has_headroom(bytes + slack));
  // calloc, unlike an aligned allocator and memset, leaves fresh pages untouched.
  void* const block = !may_fit    ? nullptr
                      : is_mapped ? map_zeros(bytes + slack)
                                  : std::calloc(bytes + slack, 1);
  if (block == nullptr) {
    charge_.restore(old_bytes);
    return {ErrorCode::kOutOfMemory, concat({"out of memory: cannot get ", bytes, " bytes"})};
  }
  release();
  block_ = block;
  mapped_bytes_ = is_mapped ? bytes + slack : 0;
  data_ = static_cast<std::byte*>(block) + (-reinterpret_cast<uintptr_t>(block) % alignment);
  // For those that the buffer fills at least half of.
  if (is_huge) ask_for_huge_pages(data_, (bytes + alignment / 2) / alignment * alignment);
  if (pages == Pages::kNow && bytes < kMostFetchedBytes) fetch_pages(data_, bytes);
  poison(static_cast<std::byte*>(block), bytes + slack);
  unpoison(data_, bytes);
  return {};
}

void keep_to_small_pages([[maybe_unused]] std::byte* data, [[maybe_unused]] size_t bytes) {
#if defined(MADV_NOHUGEPAGE)
  // A smaller buffer is not on a page's boundary, and the call does nothing.
  madvise(data, bytes, MADV_NOHUGEPAGE);
#endif
}

void fetch_pages([[maybe_unused]] std::byte* data, [[maybe_unused]] size_t bytes) {
#if defined(MADV_POPULATE_WRITE)
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const size_t lead = -reinterpret_cast<uintptr_t>(data) % page;
  // Only a hint: a kernel that lacks it fails the call, and the pages fault in as usual.
  if (bytes >= 8 * page) madvise(data + lead, (bytes - lead) / page * page, MADV_POPULATE_WRITE);
#endif
}

}  // namespace twite::internal
