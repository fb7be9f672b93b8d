// Transposes blocks with 128-bit interleaves, which every instruction set has in its baseline.
#pragma once

#include <cstddef>
#include <cstdint>

namespace twite::internal::cpu {

// Rows of units, `stride` bytes apart. Nothing need be aligned.
struct SourceRows {
  const std::byte* data;
  int64_t stride;
};

struct TargetRows {
  std::byte* data;
  int64_t stride;
};

// Unit j of source row i becomes unit i of target row j, with the bits of `flip` inverted in each
// byte. Units are 1, 2, 4 or 8 bytes.
void transpose(TargetRows target, SourceRows source, int64_t rows, int64_t columns, int unit_bytes,
               uint8_t flip = 0);

// The same for units of 4 or 8 bytes alone.
void transpose_groups(TargetRows target, SourceRows source, int64_t rows, int64_t columns,
                      int unit_bytes, uint8_t flip);

// The same for units of 1 or 2 bytes, with at least 8 bytes of them each way.
void transpose_small(TargetRows target, SourceRows source, int64_t rows, int64_t columns,
                     int unit_bytes);

// The same from float16, which must be aligned, to float32.
void transpose_halves(TargetRows target, SourceRows source, int64_t rows, int64_t columns);

}  // namespace twite::internal::cpu
