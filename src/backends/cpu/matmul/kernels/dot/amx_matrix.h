// The matrix product on AMX, whose registers are tiles of 16 rows of 64 bytes. These go with
// AVX-512's kernels, and take their panels, since 16 steps of one vector are a tile of weights.
// Each panel must end in zeros up to a whole tile.
#pragma once

#include "backends/cpu/matmul/kernels/matrix.h"

namespace twite::internal::cpu {

inline constexpr int kAmxRows = 16;
inline constexpr int kAmxRowBytes = 64;

// A job's windows are gathered in its scratch, this far apart. An odd number of cache lines keeps
// them out of each other's sets, and a spare one takes what a whole store leaves past the end.
[[gnu::always_inline]] constexpr int64_t amx_window_stride(int64_t window_bytes) {
  return (((window_bytes + kAmxRowBytes - 1) / kAmxRowBytes + 1) | 1) * kAmxRowBytes;
}

// In place of multiply_bytes(), multiply_hybrid() and multiply_bfloats(). No panel may be narrower
// than a vector.
template <Isa I>
void multiply_bytes_on_amx(const MatrixJob& job);

template <Isa I>
void multiply_hybrid_on_amx(const MatrixJob& job);

template <Isa I>
void multiply_bfloats_on_amx(const MatrixJob& job);

}  // namespace twite::internal::cpu
