#include "backends/cpu/layout/kernels/line_transposition.h"

#include "backends/cpu/simd/transpose.h"

#if defined(__AVX2__)

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int kLineBytes = 64;

// Each 16 bytes of a vector hold a square of their own, from 16 rows further down.
[[maybe_unused]] TWITE_INLINE void transpose_byte_squares(std::byte* target, int64_t target_stride,
                                                          const std::byte* source,
                                                          int64_t source_stride) {
  __m256i rows[16];
  TWITE_UNROLL for (__m256i& row : rows) {
    row = _mm256_set_m128i(read<__m128i>(source + 16 * source_stride), read<__m128i>(source));
    source = unforeseen(source + source_stride);
  }
  // Interleaving the two halves of the rows, once for each bit of an index, transposes them.
  TWITE_UNROLL for (int round = 0; round < 4; ++round) {
    __m256i mixed[16];
    TWITE_UNROLL for (int i = 0; i < 8; ++i) {
      mixed[2 * i] = _mm256_unpacklo_epi8(rows[i], rows[i + 8]);
      mixed[2 * i + 1] = _mm256_unpackhi_epi8(rows[i], rows[i + 8]);
    }
    TWITE_UNROLL for (int i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
  TWITE_UNROLL for (const __m256i& row : rows) {
    write(target, row);
    target = unforeseen(target + target_stride);
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void transpose_by_lines(std::byte* target, int64_t target_stride, const std::byte* source,
                        int64_t source_stride, int64_t rows, int64_t columns, uint8_t flip,
                        bool is_uncached) {
  const Ints flips = splat(static_cast<int32_t>(flip * 0x01010101U));
  // A band of rows fills whole cache lines of the target. The last square each way overlaps the one
  // before.
  const int64_t band = crowds_cache_sets(target_stride) ? 128 : is_uncached ? 16 : 64;
  for (int64_t top = 0, end = 0; top < rows; top = end) {
    end = rows - top < band + 16 ? rows : top + band;
    uintptr_t ahead = bit_cast<uintptr_t>(source) + end * source_stride;
    for (int64_t left = 0; left < columns; left += kLanes) {
      const int64_t column = lesser(left, columns - kLanes);
      for (int64_t next = top; next < end; next += kLanes) {
        const int64_t row = lesser(next, rows - kLanes);
        // Given the chance, GCC would keep an address for each row, and spill them.
        Ints square[kLanes];
        const std::byte* from = source + row * source_stride + 4 * column;
        TWITE_UNROLL for (Ints& line : square) {
          line = read<Ints>(from);
          from = unforeseen(from + source_stride);
        }
        if (is_uncached) {
          TWITE_UNROLL for (size_t at = 0; at < sizeof square; at += kLineBytes)
              prefetch(ahead + at);
          ahead += sizeof square;
        }
        transpose_square(square);
        std::byte* to = target + column * target_stride + 4 * row;
        TWITE_UNROLL for (const Ints& line : square) {
          write(to, line ^ flips);
          to = unforeseen(to + target_stride);
        }
      }
    }
  }
}

template <Isa I>
void transpose_bytes_by_lines(std::byte* target, int64_t target_stride, const std::byte* source,
                              int64_t source_stride, int64_t rows, int64_t columns) {
  alignas(kLineBytes) std::byte staged[kLineBytes][kLineBytes];
  for (int64_t top = 0, height = 0; top < rows; top += height) {
    height = rows - top > 32 && rows >= kLineBytes ? kLineBytes : 32;
    const int64_t band = lesser(top, rows - height);
    for (int64_t left = 0; left < columns; left += kLineBytes) {
      const int64_t width = lesser<int64_t>(round_up<int64_t>(columns - left, 16), kLineBytes);
      const std::byte* from = source + band * source_stride + left;
      int64_t stride = source_stride;
      // Rows so far apart would push one another out of L1, so each line is read once, whole.
      if (source_stride % 512 == 0 && columns - left >= kLineBytes) {
        for (int i = 0; i < height; ++i) __builtin_memcpy(staged[i], from + i * stride, kLineBytes);
        from = staged[0];
        stride = kLineBytes;
      }
      for (int64_t next = 0; next < width; next += 16) {
        const int64_t x = lesser(next, columns - left - 16);
        std::byte* const to = target + (left + x) * target_stride + band;
        // There are too many streams for the processor to follow.
        const std::byte* line = to;
        TWITE_UNROLL for (int i = 0; i < 16; ++i, line = unforeseen(line + target_stride))
            prefetch(bit_cast<uintptr_t>(line) + 2 * kLineBytes);
        // Rows that fall in few sets of L1 get each line at once.
        const bool is_held = target_stride % 1024 == 0 && height == kLineBytes;
        alignas(kLineBytes) std::byte held[16][kLineBytes];
        TWITE_KEEP_ROLLED for (int y = 0; y < height; y += 32) {
          transpose_byte_squares((is_held ? held[0] : to) + y, is_held ? kLineBytes : target_stride,
                                 from + y * stride + x, stride);
        }
        for (int i = 0; is_held && i < 16; ++i)
          __builtin_memcpy(to + i * target_stride, held[i], kLineBytes);
      }
    }
  }
}

#if !defined(__AVX512F__)

// The short side is taken as its first four units and its last four, which overlap.
template <Isa I>
void transpose_thin(std::byte* target, int64_t target_stride, const std::byte* source,
                    int64_t source_stride, int64_t rows, int64_t columns) {
  const int64_t late = lesser(rows, columns) - 4;
  const int64_t length = greater(rows, columns);
  for (int64_t next = 0; next < length; next += kLanes) {
    const int64_t at = lesser(next, length - kLanes);
    Ints square[kLanes];
    if (columns < rows) {
      TWITE_UNROLL for (int i = 0; i < kLanes; ++i) {
        const std::byte* const row = source + (at + i) * source_stride;
        square[i] =
            bit_cast<Ints>(_mm256_set_m128i(read<__m128i>(row + 4 * late), read<__m128i>(row)));
      }
      transpose_square(square);
      TWITE_UNROLL for (int i = 0; i < kLanes; ++i) {
        write(target + (i % 4 + i / 4 * late) * target_stride + 4 * at, square[i]);
      }
      continue;
    }
    TWITE_UNROLL for (int i = 0; i < kLanes; ++i) {
      square[i] = read<Ints>(source + (i % 4 + i / 4 * late) * source_stride + 4 * at);
    }
    transpose_square(square);
    TWITE_UNROLL for (int i = 0; i < kLanes; ++i) {
      std::byte* const row = target + (at + i) * target_stride;
      write(row, __builtin_shufflevector(square[i], square[i], 0, 1, 2, 3));
      write(row + 4 * late, __builtin_shufflevector(square[i], square[i], 4, 5, 6, 7));
    }
  }
}

template void transpose_thin<kIsa>(std::byte*, int64_t, const std::byte*, int64_t, int64_t,
                                   int64_t);
template void transpose_bytes_by_lines<kIsa>(std::byte*, int64_t, const std::byte*, int64_t,
                                             int64_t, int64_t);
#endif
template void transpose_by_lines<kIsa>(std::byte*, int64_t, const std::byte*, int64_t, int64_t,
                                       int64_t, uint8_t, bool);

}  // namespace twite::internal::cpu

#endif
