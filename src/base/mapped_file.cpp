#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <system_error>
#else
#include <sys/mman.h>
#endif

#include <cerrno>
#include <cstring>
#include <tuple>

#include "base/errors.h"

namespace twite::internal {
namespace {

Status system_error() { return {ErrorCode::kIo, std::strerror(errno)}; }

#if defined(_WIN32)

constexpr int kOpenFlags = O_RDONLY | O_NOINHERIT | O_BINARY;

size_t mapping_alignment() {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwAllocationGranularity;
}

Status windows_error() {
  return {ErrorCode::kIo, std::system_category().message(static_cast<int>(GetLastError()))};
}

Result<std::shared_ptr<const void>> map_aligned(int descriptor, uint64_t offset, size_t length) {
  const auto file = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  const HANDLE mapping = CreateFileMapping(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (mapping == nullptr) return windows_error();
  // The view keeps the file open by itself.
  const std::unique_ptr<void, decltype(&CloseHandle)> closer(mapping, CloseHandle);
  const void* start = MapViewOfFile(mapping, FILE_MAP_READ, static_cast<DWORD>(offset >> 32),
                                    static_cast<DWORD>(offset), length);
  if (start == nullptr) return windows_error();
  return std::shared_ptr<const void>(start, UnmapViewOfFile);
}

// Unlocking pages that were never locked takes them out of the working set.
void release_aligned(void* start, size_t length) { VirtualUnlock(start, length); }

#else

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
constexpr int kOpenFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;

size_t mapping_alignment() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

Result<std::shared_ptr<const void>> map_aligned(int descriptor, uint64_t offset, size_t length) {
  void* start =
      mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor, static_cast<off_t>(offset));
  if (start == MAP_FAILED) return system_error();
  return std::shared_ptr<const void>(start, [length](void* at) { munmap(at, length); });
}

void release_aligned(void* start, size_t length) { madvise(start, length, MADV_DONTNEED); }

#endif

Result<uint64_t> regular_file_size(int descriptor) {
  struct stat facts = {};
  static_assert(sizeof facts.st_size == 8, "define _FILE_OFFSET_BITS=64");
  if (fstat(descriptor, &facts) != 0) return system_error();
  if (S_ISDIR(facts.st_mode)) return Status(ErrorCode::kIo, "it is a directory");
  if (!S_ISREG(facts.st_mode)) return Status(ErrorCode::kIo, "it is not a regular file");
  return static_cast<uint64_t>(facts.st_size);
}

Result<MappedBytes> map_whole(int descriptor) {
  TWITE_ASSIGN(const uint64_t size, regular_file_size(descriptor));
  return map_descriptor(descriptor, 0, size);
}

}  // namespace

Result<MappedBytes> map_descriptor(int descriptor, uint64_t offset, uint64_t size) {
  TWITE_ASSIGN(const uint64_t file_size, regular_file_size(descriptor));
  if (offset > file_size || size > file_size - offset) {
    return invalid_argument(
        {size, " bytes at offset ", offset, " pass the end of the file, at ", file_size});
  }
  if (size == 0) return MappedBytes{};
  const uint64_t lead = offset % mapping_alignment();
  if (size + lead > PTRDIFF_MAX) return Status(ErrorCode::kOutOfMemory, "it is too large to map");
  TWITE_ASSIGN(const std::shared_ptr<const void> view,
               map_aligned(descriptor, offset - lead, static_cast<size_t>(size + lead)));
  return MappedBytes{{static_cast<const std::byte*>(view.get()) + lead, static_cast<size_t>(size)},
                     view};
}

void touch_pages(std::span<const std::byte> bytes) {
  constexpr size_t kLeastPage = 4096;
  const volatile std::byte* const first = bytes.data();
  for (size_t at = 0; at < bytes.size(); at += kLeastPage) std::ignore = std::byte{first[at]};
}

void release_pages(std::span<const std::byte> mapped) {
  const size_t page = mapping_alignment();
  const size_t lead = reinterpret_cast<uintptr_t>(mapped.data()) % page;
  if (mapped.size() < 8 * page) return;
  release_aligned(const_cast<std::byte*>(mapped.data() - lead), lead + mapped.size());
}

Result<MappedBytes> map_file(const std::string& path) {
  const int descriptor = open(path.c_str(), kOpenFlags);
  if (descriptor < 0) return system_error();
  Result<MappedBytes> mapped = map_whole(descriptor);
  close(descriptor);
  return mapped;
}

}  // namespace twite::internal
