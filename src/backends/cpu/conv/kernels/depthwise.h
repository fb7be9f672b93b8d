// Float depthwise convolution, a tile of adjacent pixels at a time, across all the channels.
//
// A tile loads each input vector once for all the taps that use it. Its input pixels are found
// through a small table of pointers, where padding is a pointer to a row of zeros, so borders run
// the same code as the interior; tiles in the interior reuse a table at a growing offset.
#pragma once

#include <cstdint>

#include "backends/cpu/conv/kernels/geometry.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/matmul/kernels/epilogue.h"

namespace twite::internal::cpu {

inline constexpr int kWidestDepthwiseTile = 8;

// Square filters of 3 and 5 take this many rows of output at once, which share their inputs. Narrow
// vectors ask too little of the caches to gain by it.
[[gnu::always_inline]] constexpr int tallest_depthwise_tile(const IsaTraits& traits) {
  return traits.lanes > 4 ? 2 : 1;
}

struct DepthwiseJob {
  Geometry geometry;
  const float* input = nullptr;  // One image. Its row r is at r modulo `held_rows`.
  int64_t held_rows = 0;
  const float* padding = nullptr;  // One input row's worth of zeros.

  // For each vector of channels, its bias and then each tap's weights. The last vector is moved
  // back to end on the last channel.
  const float* weights = nullptr;

  // On x86, a filter three wide may mix each `group` channels, a power of two up to half a vector.
  // A row of the window then has its three taps for each of a group's inputs in turn.
  int group = 1;

  Epilogue epilogue;
};

// Computes output rows `first` to `end` - 1; the epilogue's pixels count from the first of them.
// `table` has room for kWidestDepthwiseTile for each tap.
template <Isa I>
void convolve_depthwise(const DepthwiseJob& job, int64_t first, int64_t end, const float** table);

}  // namespace twite::internal::cpu
