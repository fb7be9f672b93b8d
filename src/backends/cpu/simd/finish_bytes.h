// Applies an Epilogue to tiles of integer sums.
//
// A tile only scales, rounds, narrows and stores, a row at a time. Anything more is done for a
// block of tiles afterwards, in one loop that all kernels share, which keeps the unrolled code
// small.
#pragma once

#include "backends/cpu/matmul/kernels/delivery.h"
#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/tiles.h"

namespace twite::internal::cpu::TWITE_ISA {

// Where the bytes of a block of one panel go.
struct ByteTarget {
  uint8_t* bytes;
  int64_t stride;
  int channels;
  const float* scales;
  Narrowing narrowing;
};

// Stores the first `rows` of a tile, from row `first` of the block on.
template <int Rows, int Width>
TWITE_INLINE void finish_bytes(const Ints (&sums)[Rows][Width], const ByteTarget& where,
                               int64_t first, int rows) {
  const ByteTarget target = where;  // A copy cannot be changed by the stores.
  Floats scales[Width];
  TWITE_UNROLL for (int n = 0; n < Width; ++n) scales[n] = load(target.scales + n * kLanes);
  uint8_t* row = target.bytes + first * target.stride;
  TWITE_UNROLL for (int m = 0; m < Rows; ++m, row += target.stride) {
    if (m > 0 && m == rows) break;
    Ints levels[Width];
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      levels[n] = to_levels(to_floats(sums[m][n]), scales[n], target.narrowing.rounder);
    }
    store_levels(row, levels, target.channels, target.narrowing.flips);
  }
}

// The same for a matrix product, whose rows may have a bias too.
template <int Rows, int Width>
TWITE_INLINE void finish_biased_bytes(Ints (&sums)[Rows][Width], const MatrixJob& job,
                                      const ByteTarget& target, int64_t first, int rows) {
  if (job.row_bias != nullptr) {
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      sums[m][n] = wrapping_add(sums[m][n], splat(job.row_bias[first + m]));
    });
  }
  finish_bytes(sums, target, first, rows);
}

// Has compute(target) fill a block of at most kRowBlock pixels and kPanelChannels.
template <class Compute>
TWITE_INLINE void write_block(const Epilogue& epilogue, const OutputBlock& block,
                              const Compute& compute) {
  alignas(64) uint8_t held[kRowBlock * kPanelChannels];
  ByteTarget target = {held, block.channels, block.channels, epilogue.scales + block.first_channel,
                       epilogue.narrowing};
  const bool is_direct = epilogue.residual == nullptr && !clamps(epilogue.narrowing) &&
                         (kStoresAnyCount || block.channels % kLanes == 0);
  if (is_direct) {
    target.stride = epilogue.channels;
    target.bytes = static_cast<uint8_t*>(epilogue.output) + block.first_pixel * target.stride +
                   block.first_channel;
  }
  compute(target);
  if (is_direct) return;
  deliver_bytes<least_isa_for(Needs::kVectors, kIsa)>(epilogue, block, held);
}

}  // namespace twite::internal::cpu::TWITE_ISA
