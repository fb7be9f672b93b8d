// The steps of a matrix product of bytes: see matrix_tiles.h.
#pragma once

#include "backends/cpu/simd/finish_bytes.h"
#include "backends/cpu/simd/matrix_tiles.h"

namespace twite::internal::cpu::TWITE_ISA {

struct DotProducts {
  using Element = DotElement;
  using Weight = int8_t;
  using Sums = Ints;
  static constexpr int kDepth = kTraits.matrix_depth;
  static constexpr int kLaneDepth = kTraits.dot_depth;
  static constexpr int kSpareRegisters = 2;  // For a row's group, and for a product.

  TWITE_INLINE static auto weights(const Weight* from) { return load_weights(from); }
  TWITE_INLINE static auto activation(const Element* from) { return splat_group(from); }
  TWITE_INLINE static auto activations(const Element* from, int /*count*/) {
    return load_groups(from);
  }
  TWITE_INLINE static Sums add(Sums a, Sums b) { return wrapping_add(a, b); }
  template <class Activation, class Weights>
  TWITE_INLINE static Sums add_product(Sums sums, Activation activation, Weights weights) {
    return dot(sums, activation, weights);
  }
#if defined(__AVX2__) && !defined(__AVX512F__) && !defined(TWITE_AVX_VNNI)
  TWITE_INLINE static void add_products(Sums (&sums)[2], __m256i activation,
                                        const __m256i (&weights)[2]) {
    dot_twice(sums, activation, weights);
  }
#endif
};

// Calls multiply(panel, target) for each panel of a job whose results are bytes.
template <class Multiply>
TWITE_INLINE void for_byte_panels(const MatrixJob& job, const Multiply& multiply) {
  for (int i = 0; i < job.panel_count; ++i) {
    const Panel& panel = job.panels[i];
    const OutputBlock block = {job.first_pixel, panel.first_channel, job.row_count,
                               panel.end_channel - panel.first_channel};
    write_block(*job.epilogue, block, [&](const ByteTarget& target) { multiply(panel, target); });
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA

// ByteProducts are exact. ExcessProducts may be quicker, for a bias that the packer has corrected.
#if defined(TWITE_NEON_I8MM)
#include "backends/cpu/simd/neon_i8mm_products.h"
#elif defined(__aarch64__) && !defined(TWITE_NEON_DOT)
#include "backends/cpu/simd/neon_widening_products.h"
#else
namespace twite::internal::cpu::TWITE_ISA {
using ByteProducts = RowByRow<DotProducts>;
using ExcessProducts = ByteProducts;
}  // namespace twite::internal::cpu::TWITE_ISA
#endif
