#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

// Rows so far apart fall in one set of L1. Then few should be written at once, and far.
[[gnu::always_inline]] constexpr bool crowds_cache_sets(int64_t stride) {
  return stride % 4096 == 0;
}

// Only for AVX2 and AVX-512: packing waits on memory, and whole cache lines keep
// more of it in flight. As transpose() for units of 4 bytes, with at least a vector of rows and of
// columns. A source that is uncached is fetched ahead, which would slow any other.
template <Isa I>
void transpose_by_lines(std::byte* target, int64_t target_stride, const std::byte* source,
                        int64_t source_stride, int64_t rows, int64_t columns, uint8_t flip,
                        bool is_uncached);

// The same for single bytes, with at least 32 rows and 16 columns. AVX-512 takes that of AVX2.
template <Isa I>
void transpose_bytes_by_lines(std::byte* target, int64_t target_stride, const std::byte* source,
                              int64_t source_stride, int64_t rows, int64_t columns);

// The same for units of 4 bytes, with from 4 to 7 of them one way and at least 8 the other.
template <Isa I>
void transpose_thin(std::byte* target, int64_t target_stride, const std::byte* source,
                    int64_t source_stride, int64_t rows, int64_t columns);

using LineTransposition = decltype(&transpose_by_lines<kLeastIsa>);

// Null for a set that has none, or for a smaller matrix.
[[gnu::always_inline]] inline LineTransposition line_transposition([[maybe_unused]] int lanes,
                                                                   int unit_bytes, int64_t side) {
  if (unit_bytes != 4 || side < 8) return nullptr;
#if defined(__x86_64__)
  if (lanes == traits_of(Isa::kAvx512).lanes && side >= lanes)
    return transpose_by_lines<Isa::kAvx512>;
  if (lanes >= traits_of(Isa::kAvx2).lanes) return transpose_by_lines<Isa::kAvx2>;
#endif
  return nullptr;
}

}  // namespace twite::internal::cpu
