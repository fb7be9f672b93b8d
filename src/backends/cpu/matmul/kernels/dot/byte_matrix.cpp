#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/byte_products.h"
#include "backends/cpu/simd/finish_bytes.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

struct ByteArithmetic : ExcessProducts {
  static constexpr bool kOverlaps = false;

  explicit ByteArithmetic(const ByteTarget& target) : target(target) {}

  TWITE_INLINE static Sums start(const MatrixJob& job, int64_t channel) {
    return load(static_cast<const int32_t*>(job.bias) + channel);
  }

  template <bool Partial, int Rows, int Width>
  TWITE_INLINE void finish(Sums (&sums)[Rows][Width], const MatrixJob& job,
                           const TilePlace<Width>& place) const {
    const int64_t first = place.pixel - job.first_pixel;
    if constexpr (Rows >= tile_rows<ByteArithmetic, Width>()) {
      finish_biased_bytes(sums, job, target, first, place.rows);
    } else {
      // A short tile runs once for a block, so all of them share one rolled loop.
      Sums rows[Rows][1][Width];
      for_tile<Rows, Width>(TWITE_TILE_STAGE { rows[m][0][n] = sums[m][n]; });
      finish_rows(rows, job, first, place.rows);
    }
  }

  template <int Width>
  [[gnu::noinline]] void finish_rows(Sums (*rows)[1][Width], const MatrixJob& job, int64_t first,
                                     int count) const {
    TWITE_KEEP_ROLLED for (int m = 0; m < count; ++m)
        finish_biased_bytes(rows[m], job, target, first + m, 1);
  }

  const ByteTarget& target;
};

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, bool AnyWidth>
void multiply_bytes(const MatrixJob& job) {
  constexpr int kLeast = AnyWidth ? Panel::kNarrow : kTraits.panel_vectors - 1;
  for_byte_panels(job, [&](const Panel& panel, const ByteTarget& target) {
    multiply_panel<kTraits.panel_vectors, kLeast>(ByteArithmetic(target), job, panel);
  });
}

template void multiply_bytes<kIsa, true>(const MatrixJob&);
template void multiply_bytes<kIsa, false>(const MatrixJob&);

}  // namespace twite::internal::cpu
