#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "twite/status.h"

namespace twite::internal {

// Read-only bytes that last while `owner` does: a copy if they are few, or else a watched mapping.
struct MappedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

Result<MappedBytes> map_file(const std::string& path);
Result<MappedBytes> map_descriptor(int descriptor, uint64_t offset, uint64_t size);

// Lets go of the pages behind some mapped bytes. They can still be read, from the file again.
// A few pages are not worth the call, and are left.
void release_pages(std::span<const std::byte> mapped);

// Maps the pages of what is about to be read. A prefetch for a page that is not yet mapped fetches
// nothing, and walks the page tables each time.
void map_pages(std::span<const std::byte> bytes);

}  // namespace twite::internal
