// Where the tiles of a panel read, write and fetch.
#pragma once

#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/tiles.h"

namespace twite::internal::cpu::TWITE_ISA {

// All but its rows.
template <int Width>
TWITE_INLINE TilePlace<Width> place_of(const Panel& panel, bool overlaps) {
  TilePlace<Width> place = {};
  place.partial_lanes = panel.end_channel - panel.first_channel;
  TWITE_UNROLL for (int n = 0; n < Width; ++n) place.channel[n] = panel.first_channel + n * kLanes;
  if (overlaps) place.channel[Width - 1] = panel.end_channel - kLanes;
  return place;
}

// Where to start fetching while a panel of this many bytes is multiplied. What follows the last
// panel may not be mapped, and then each prefetch would walk the page tables.
TWITE_INLINE size_t next_panel_offset(const MatrixJob& job, const Panel& panel, size_t bytes) {
  return lesser(panel.offset + bytes, job.weight_bytes - bytes);
}

// Repeats the last of `count` rows.
template <int Rows>
TWITE_INLINE const void* const* fill_tile(const void* (&tile)[Rows], const void* const* rows,
                                          int count) {
  TWITE_KEEP_ROLLED for (int m = 0; m < Rows; ++m) tile[m] = rows[lesser(m, count - 1)];
  return tile;
}

// A wide layer's rows of floats are too far apart for the processor to foresee.
inline constexpr int64_t kMostForeseenResults = 191;

template <int Rows, int Width>
TWITE_INLINE void fetch_results(const Epilogue& epilogue, const TilePlace<Width>& place) {
  if (epilogue.channels <= kMostForeseenResults) return;
  const auto fetch = [&](const void* tensor, int64_t channels) TWITE_INLINE_LAMBDA {
    uintptr_t row =
        bit_cast<uintptr_t>(tensor) + 4 * (place.pixel * channels + place.channel[Width - 1]);
    TWITE_UNROLL for (int m = 0; m < Rows; ++m, row += 4 * channels) prefetch(row);
  };
  fetch(epilogue.output, epilogue.channels);
  if (epilogue.residual != nullptr && epilogue.residual != epilogue.output)
    fetch(epilogue.residual, epilogue.residual_channels);
}

}  // namespace twite::internal::cpu::TWITE_ISA
