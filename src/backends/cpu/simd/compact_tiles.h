// What the arithmetics for compact panels share: see matmul/kernels/compact_matrix.h.
#pragma once

#include "backends/cpu/simd/finish.h"
#include "backends/cpu/simd/matrix_tiles.h"

namespace twite::internal::cpu::TWITE_ISA {

TWITE_INLINE Floats block_scales_at(const MatrixJob& job, int64_t at) {
  return job.scales_are_halves ? load_halves(static_cast<const uint16_t*>(job.block_scales) + at)
                               : load(static_cast<const float*>(job.block_scales) + at);
}

template <int Rows, int Width, class Sums>
TWITE_INLINE void add_scaled(Floats (&totals)[Rows][Width], const Sums (&sums)[Rows][Width],
                             int64_t block, const MatrixJob& job, const TilePlace<Width>& place) {
  const int64_t first = place.channel[0] * job.blocks + block * Width * kLanes;
  TWITE_UNROLL for (int n = 0; n < Width; ++n) {
    const Floats scales = block_scales_at(job, first + n * kLanes);
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) totals[m][n] =
        multiply_add(to_floats(sums[m][n]), scales, totals[m][n]);
  }
}

// For sums of fields that count as if they were at the top of their bytes.
template <class Products>
struct CompactHybridArithmetic : Products {
  static constexpr bool kHasBlocks = true;

  template <int Width>
  TWITE_INLINE static const RowCoding& coding_of(int m, const MatrixJob& job,
                                                 const TilePlace<Width>& place) {
    return job.row_codings[place.pixel - job.first_pixel + lesser(m, place.rows - 1)];
  }

  template <int Rows, int Width>
  TWITE_INLINE static void add_block(Ints (&sums)[Rows][Width], Floats (&totals)[Rows][Width],
                                     int64_t block, const MatrixJob& job,
                                     const TilePlace<Width>& place) {
    if (job.blocks == 1) {
      for_tile<Rows, Width>(TWITE_TILE_STAGE {
        sums[m][n] -= load(job.weight_sums + place.channel[n]) *
                      (coding_of(m, job, place).zero * (256 >> job.weight_bits));
      });
    }
    add_scaled(totals, sums, block, job, place);
  }

  template <bool Partial, int Rows, int Width>
  TWITE_INLINE static void finish(Floats (&totals)[Rows][Width], const MatrixJob& job,
                                  const TilePlace<Width>& place) {
    const Floats unit = splat(static_cast<float>(1 << job.weight_bits) / 256);
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      const RowCoding& row = coding_of(m, job, place);
      const Floats excess =
          load(job.weight_scales + place.channel[n]) * static_cast<float>(-row.zero);
      totals[m][n] = multiply_add(multiply_add(totals[m][n], unit, excess), splat(row.step),
                                  load(static_cast<const float*>(job.bias) + place.channel[n]));
    });
    finish_floats<Partial>(totals, *job.epilogue, place);
  }
};

template <bool Partial, class Arithmetic>
TWITE_INLINE void multiply_compact_panel(const Arithmetic& arithmetic, const MatrixJob& job,
                                         const Panel& panel) {
  if (panel.vectors == 1) return multiply_rows<1, Partial>(arithmetic, job, panel);
  multiply_rows<kTraits.panel_vectors, false>(arithmetic, job, panel);
}

}  // namespace twite::internal::cpu::TWITE_ISA
