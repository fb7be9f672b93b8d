#include "base/mapped_file.h"

#include <fcntl.h>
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

#include "base/buffer.h"
#include "base/errors.h"
#include "base/file_watch.h"

namespace twite::internal {
namespace {

// Up to this size a file is read, so that nothing done to it later matters. Only a model in such a
// file is likely to run so fast that checking the file around each run would show.
constexpr uint64_t kMostBytesRead = 2 << 20;

Status system_error() {
  if (errno == ENOMEM) return {ErrorCode::kOutOfMemory, "out of memory"};
  return {ErrorCode::kIo, std::strerror(errno)};
}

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

// Null if the file is open for writing. Otherwise nobody can write to it while the view lasts.
Result<std::shared_ptr<const void>> map_aligned(int descriptor, const FileStamp& /*stamp*/,
                                                uint64_t offset, size_t length) {
  const HANDLE file = ReOpenFile(reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)), GENERIC_READ,
                                 FILE_SHARE_READ | FILE_SHARE_DELETE, 0);
  if (file == INVALID_HANDLE_VALUE) return nullptr;
  const std::shared_ptr<void> lock(file, CloseHandle);
  const HANDLE mapping = CreateFileMapping(file, nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (mapping == nullptr) return windows_error();
  const std::unique_ptr<void, decltype(&CloseHandle)> closer(mapping, CloseHandle);
  const void* start = MapViewOfFile(mapping, FILE_MAP_READ, static_cast<DWORD>(offset >> 32),
                                    static_cast<DWORD>(offset), length);
  if (start == nullptr) return windows_error();
  return std::shared_ptr<const void>(start, [lock](const void* at) { UnmapViewOfFile(at); });
}

// As pread, which Windows lacks.
int64_t read_at(int descriptor, std::byte* target, size_t length, uint64_t offset) {
  const int64_t position = _telli64(descriptor);
  OVERLAPPED place = {};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  const bool is_read = ReadFile(reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)), target,
                                length < 1 << 30 ? length : 1 << 30, &count, &place) != 0;
  _lseeki64(descriptor, position, SEEK_SET);
  errno = EIO;
  return is_read ? int64_t{count} : -1;
}

// Unlocking pages that were never locked takes them out of the working set.
void release_aligned(void* start, size_t length) { VirtualUnlock(start, length); }

#else

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
constexpr int kOpenFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;

size_t mapping_alignment() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

Result<std::shared_ptr<const void>> map_aligned(int descriptor, const FileStamp& stamp,
                                                uint64_t offset, size_t length) {
  void* start =
      mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor, static_cast<off_t>(offset));
  if (start == MAP_FAILED) return system_error();
  Result<FileWatch*> watch =
      FileWatch::begin(descriptor, stamp, offset, {static_cast<const std::byte*>(start), length});
  if (!watch.ok()) {
    munmap(start, length);
    return std::move(watch).status();
  }
  return std::shared_ptr<const void>(start, [length, watch = *watch](void* at) {
    watch->end();
    munmap(at, length);
  });
}

int64_t read_at(int descriptor, std::byte* target, size_t length, uint64_t offset) {
  return pread(descriptor, target, length, static_cast<off_t>(offset));
}

void release_aligned(void* start, size_t length) {
  // A file that was read has nowhere to get its pages back from.
  if (FileWatch::find(start) != nullptr) madvise(start, length, MADV_DONTNEED);
}

#endif

Result<MappedBytes> read_part(int descriptor, const FileStamp& stamp, uint64_t offset,
                              size_t size) {
  // A model's file is not in any memory limit.
  const MemoryBudget::Scope no_budget(nullptr);
  const auto buffer = std::make_shared<Buffer>();
  TWITE_TRY(buffer->reserve(size));
  std::byte* const data = buffer->data();
  MappedBytes part = {{data, size}, buffer};
  for (size_t done = 0; done < size;) {
    const int64_t count = read_at(descriptor, data + done, size - done, offset + done);
    if (count == 0) return changed_file_error();
    if (count < 0 && errno != EINTR) return system_error();
    if (count > 0) done += count;
  }
  TWITE_ASSIGN(const FileStamp later, FileStamp::of(descriptor));
  if (!later.shows_no_write_since(stamp)) return changed_file_error();
  return part;
}

// With no size, it is the whole file.
Result<MappedBytes> open_part(int descriptor, uint64_t offset, std::optional<uint64_t> asked) {
  TWITE_ASSIGN(const FileStamp stamp, FileStamp::of(descriptor));
  const uint64_t size = asked.value_or(stamp.size);
  if (offset > stamp.size || size > stamp.size - offset) {
    return invalid_argument(
        {size, " bytes at offset ", offset, " pass the end of the file, at ", stamp.size});
  }
  if (size == 0) return MappedBytes{};
  const uint64_t lead = offset % mapping_alignment();
  if (size + lead > PTRDIFF_MAX) return Status(ErrorCode::kOutOfMemory, "it is too large to map");
  const auto length = static_cast<size_t>(size);
  MappedBytes part;
  if (size > kMostBytesRead) {
    TWITE_ASSIGN(part.owner, map_aligned(descriptor, stamp, offset - lead, length + lead));
  }
  if (part.owner == nullptr) return read_part(descriptor, stamp, offset, length);
  part.bytes = {static_cast<const std::byte*>(part.owner.get()) + lead, length};
  return part;
}

}  // namespace

Result<MappedBytes> map_descriptor(int descriptor, uint64_t offset, uint64_t size) {
  return open_part(descriptor, offset, size);
}

void map_pages(std::span<const std::byte> bytes) {
  // Linux maps an aligned block of this size around a fault, in two thirds of the time that
  // MADV_POPULATE_READ takes. A read of every page would wait for each one's miss in the TLB.
  constexpr size_t kFaultAround = 64 << 10;
  const volatile std::byte* const first = bytes.data();
  const auto start = reinterpret_cast<uintptr_t>(first);
  for (size_t at = 0; at < bytes.size(); at += kFaultAround - (start + at) % kFaultAround)
    std::ignore = std::byte{first[at]};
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
  Result<MappedBytes> mapped = open_part(descriptor, 0, std::nullopt);
  close(descriptor);
  return mapped;
}

}  // namespace twite::internal
