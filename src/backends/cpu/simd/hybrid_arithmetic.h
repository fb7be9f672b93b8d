// A matrix product of bytes whose sums are scaled back to floats: see matrix_tiles.h.
#pragma once

#include "backends/cpu/simd/byte_products.h"
#include "backends/cpu/simd/finish.h"

namespace twite::internal::cpu::TWITE_ISA {

struct HybridArithmetic : ByteProducts {
  static constexpr bool kOverlaps = true;
  static constexpr bool kFinishesChannels = true;

  TWITE_INLINE static Sums start(const MatrixJob& /*job*/, int64_t /*channel*/) { return Sums{}; }

  template <int Width>
  TWITE_INLINE static const RowCoding& coding_of(const MatrixJob& job,
                                                 const TilePlace<Width>& place, int m) {
    return job.row_codings[place.pixel - job.first_pixel + lesser(m, place.rows - 1)];
  }

  // Takes out what the row's zero point will add.
  template <int Width>
  TWITE_INLINE static Sums start_whole(const MatrixJob& job, const TilePlace<Width>& place, int m,
                                       int n) {
    return -load(job.weight_sums + place.channel[n]) * coding_of(job, place, m).zero;
  }

  template <int Width>
  TWITE_INLINE static Floats result_of(Sums centred, const MatrixJob& job,
                                       const TilePlace<Width>& place, int m, int n) {
    const int64_t at = place.channel[n];
    return multiply_add(to_floats(centred),
                        load(job.weight_scales + at) * coding_of(job, place, m).step,
                        load(static_cast<const float*>(job.bias) + at));
  }

  template <bool Partial, int Rows, int Width>
  TWITE_INLINE static void finish(Sums (&sums)[Rows][Width], const MatrixJob& job,
                                  const TilePlace<Width>& place) {
    Floats tile[Rows][Width];
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      tile[m][n] = result_of(sums[m][n] + start_whole(job, place, m, n), job, place, m, n);
    });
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
