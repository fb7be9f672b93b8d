// Applies an Epilogue to a tile of floats.
#pragma once

#include "backends/cpu/matmul/kernels/epilogue.h"
#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/tiles.h"

namespace twite::internal::cpu::TWITE_ISA {

template <bool Partial, int Rows, int Width>
TWITE_INLINE void store_tile(const Floats (&tile)[Rows][Width], float* output, int64_t channels,
                             const TilePlace<Width>& place) {
  float* row = output + place.pixel * channels;
  TWITE_UNROLL for (int m = 0; m < Rows; ++m, row += channels * place.spread) {
    if (m > 0 && m == place.rows) break;
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      store_up_to(row + place.channel[n], tile[m][n], Partial ? place.partial_lanes : kLanes);
    }
  }
}

// The residual's elements for a row and a column of the tile.
template <int Width>
TWITE_INLINE const float* residual_at(const Epilogue& epilogue, const TilePlace<Width>& place,
                                      int m, int n) {
  const int64_t pixel = place.pixel + lesser(m, place.rows - 1) * place.spread;
  return static_cast<const float*>(epilogue.residual) + pixel * epilogue.residual_channels +
         place.channel[n];
}

template <bool Partial, int Rows, int Width>
TWITE_INLINE void add_residual(Floats (&tile)[Rows][Width], const Epilogue& epilogue,
                               const TilePlace<Width>& place) {
  TWITE_UNROLL for (int n = 0; n < Width; ++n) {
    const int64_t left = epilogue.residual_channels - place.channel[n];
    if (!Partial && left >= kLanes) {
      TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
        tile[m][n] += load(residual_at(epilogue, place, m, n));
      }
    } else if (left > 0) {
      const int lanes = Partial ? lesser<int64_t>(left, place.partial_lanes) : left;
      TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
        tile[m][n] += load_up_to(residual_at(epilogue, place, m, n), lanes);
      }
    }
  }
}

// `slopes(n)` gives a column's slopes, if the curve has them.
template <int Rows, int Width, class Slopes>
TWITE_INLINE void apply_curve(Floats (&tile)[Rows][Width], const Epilogue& epilogue,
                              const Slopes& slopes) {
  if (epilogue.curve == Curve::kClamp) {
    const Floats lowest = splat(epilogue.lowest);
    const Floats highest = splat(epilogue.highest);
    for_tile<Rows, Width>(TWITE_TILE_STAGE { tile[m][n] = clamp(tile[m][n], lowest, highest); });
  } else if (epilogue.curve == Curve::kLeak) {
    for_tile<Rows, Width>(TWITE_TILE_STAGE { tile[m][n] = leak(tile[m][n], slopes(n)); });
  } else if (epilogue.curve == Curve::kHardSwish) {
    for_tile<Rows, Width>(TWITE_TILE_STAGE { tile[m][n] = hard_swish(tile[m][n]); });
  }
}

template <bool Partial, int Rows, int Width>
TWITE_INLINE void finish_floats(Floats (&tile)[Rows][Width], const Epilogue& epilogue,
                                const TilePlace<Width>& place) {
  if (epilogue.residual != nullptr) add_residual<Partial>(tile, epilogue, place);
  apply_curve(tile, epilogue,
              [&](int n) TWITE_INLINE_LAMBDA { return load(epilogue.slopes + place.channel[n]); });
  store_tile<Partial>(tile, static_cast<float*>(epilogue.output), epilogue.channels, place);
}

// The same for a vector whose lanes are one channel of `count` consecutive pixels.
TWITE_INLINE void finish_channel(Floats sums, const Epilogue& epilogue, int64_t pixel, int count,
                                 int64_t channel) {
  float lanes[kLanes] = {};
  if (epilogue.residual != nullptr && channel < epilogue.residual_channels) {
    const auto* residual = static_cast<const float*>(epilogue.residual) + channel;
    if (epilogue.residual_channels == 1) {
      sums += load_up_to(residual + pixel, count);
    } else {
      for (int i = 0; i < count; ++i) lanes[i] = residual[(pixel + i) * epilogue.residual_channels];
      sums += load(lanes);
    }
  }
  Floats tile[1][1] = {{sums}};
  apply_curve(tile, epilogue,
              [&](int /*n*/) TWITE_INLINE_LAMBDA { return splat(epilogue.slopes[channel]); });
  float* const output = static_cast<float*>(epilogue.output) + pixel * epilogue.channels + channel;
  if (epilogue.channels == 1) return store_up_to(output, tile[0][0], count);
  store(lanes, tile[0][0]);
  for (int i = 0; i < count; ++i) output[i * epilogue.channels] = lanes[i];
}

}  // namespace twite::internal::cpu::TWITE_ISA
