#include "backends/cpu/matmul/kernels/dot/short_matrix.h"

#include "backends/cpu/simd/byte_products.h"

#if defined(__AVX2__)

namespace twite::internal::cpu::TWITE_ISA {
namespace {

#if defined(__AVX512F__) || defined(TWITE_AVX_VNNI)

struct ShortProducts {
  using Element = int16_t;
  using Weight = int16_t;
  using Sums = Ints;
  static constexpr int kDepth = 2;
  static constexpr int kSpareRegisters = 1;  // For a row's pair.

  TWITE_INLINE static Ints weights(const Weight* from) { return read<Ints>(from); }
  TWITE_INLINE static Ints activation(const Element* from) { return splat(read<int32_t>(from)); }
  TWITE_INLINE static Sums add_product(Sums sums, Ints activation, Ints weights) {
    return dot_shorts(sums, activation, weights);
  }
};

#else

// AVX2 multiplies bytes as int16 anyway.
struct ShortProducts : DotProducts {
  using Weight = int16_t;

  TWITE_INLINE static auto weights(const Weight* from) { return load_weights(from); }
};

#endif

struct ShortArithmetic : RowByRow<ShortProducts> {
  static constexpr bool kOverlaps = false;

  TWITE_INLINE static Sums start(const MatrixJob& /*job*/, int64_t /*channel*/) { return Sums{}; }

  template <bool Partial, int Rows, int Width>
  TWITE_INLINE static void finish(Sums (&sums)[Rows][Width], const MatrixJob& job,
                                  const TilePlace<Width>& place) {
    const int64_t stride = job.epilogue->channels;
    int32_t* row =
        static_cast<int32_t*>(job.epilogue->output) + place.pixel * stride + place.channel[0];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m, row += stride) {
      if (m > 0 && m == place.rows) break;
      TWITE_UNROLL for (int n = 0; n < Width; ++n) write(row + n * kLanes, sums[m][n]);
    }
  }
};

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void multiply_short_matrices(const MatrixJob& job) {
  for (int i = 0; i < job.panel_count; ++i) {
    multiply_panel<kTraits.panel_vectors, 1>(ShortArithmetic(), job, job.panels[i]);
  }
}

template void multiply_short_matrices<kIsa>(const MatrixJob&);

}  // namespace twite::internal::cpu

#endif
