// A matrix product of bytes whose sums are scaled back to floats: see matrix_tiles.h.
#pragma once

#include "backends/cpu/simd/byte_products.h"
#include "backends/cpu/simd/finish.h"

namespace twite::internal::cpu::TWITE_ISA {

struct HybridArithmetic : ByteProducts {
  static constexpr bool kOverlaps = true;
  static constexpr bool kFinishesChannels = true;

  TWITE_INLINE static Sums start(const MatrixJob& /*job*/, int64_t /*channel*/) { return Sums{}; }

  template <int Rows, int Width>
  TWITE_INLINE static void find_results(Floats (&tile)[Rows][Width],
                                        const Sums (&sums)[Rows][Width], const MatrixJob& job,
                                        const TilePlace<Width>& place) {
    const RowCoding* codings = job.row_codings + (place.pixel - job.first_pixel);
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      const RowCoding& row = codings[lesser(m, place.rows - 1)];
      const int64_t at = place.channel[n];
      const Ints centred = sums[m][n] - load(job.weight_sums + at) * row.zero;
      tile[m][n] = multiply_add(to_floats(centred), load(job.weight_scales + at) * row.step,
                                load(static_cast<const float*>(job.bias) + at));
    });
  }

  template <bool Partial, int Rows, int Width>
  TWITE_INLINE static void finish(Sums (&sums)[Rows][Width], const MatrixJob& job,
                                  const TilePlace<Width>& place) {
    Floats tile[Rows][Width];
    find_results(tile, sums, job, place);
    finish_floats<Partial>(tile, *job.epilogue, place);
  }

  TWITE_INLINE static void finish_pixels(Ints sums, const MatrixJob& job, int64_t pixel, int count,
                                         int64_t channel) {
    Ints zeros = {};
    Floats steps = {};
    TWITE_UNROLL for (int m = 0; m < lesser(kLanes, 8); ++m) {
      const RowCoding& row = job.row_codings[pixel - job.first_pixel + lesser(m, count - 1)];
      zeros[m] = row.zero;
      steps[m] = row.step;
    }
    const Floats results = multiply_add(to_floats(sums - zeros * job.weight_sums[channel]),
                                        steps * job.weight_scales[channel],
                                        splat(static_cast<const float*>(job.bias)[channel]));
    finish_channel(results, *job.epilogue, pixel, count, channel);
  }
};

}  // namespace twite::internal::cpu::TWITE_ISA
