// A whole tile whose last vector has at most half its lanes to itself, as with 24 or 40 channels on
// AVX-512. Two rows then share that vector, which saves half its products.
#pragma once

#include "backends/cpu/simd/tiles.h"

#if defined(__AVX512F__)

namespace twite::internal::cpu::TWITE_ISA {

// The upper half of each, side by side.
template <class Vector>
TWITE_INLINE Vector upper_halves(Vector a, Vector b) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...> /*half*/) TWITE_INLINE_LAMBDA {
    return __builtin_shufflevector(a, b, (kLanes / 2 + Lane)..., (kLanes * 3 / 2 + Lane)...);
  }(std::make_integer_sequence<int, kLanes / 2>());
}

// An odd row's last sums are in the upper half of the vector, and the row before's in the lower.
template <class Arithmetic, int Rows, int Width>
struct SharedColumn {
  using Sums = typename Arithmetic::Sums;
  static constexpr int kLast = Width - 1;

  TWITE_INLINE static void share(Sums (&sums)[Rows][Width]) {
    TWITE_UNROLL for (int m = 1; m < Rows; m += 2) sums[m][kLast] =
        upper_halves(sums[m - 1][kLast], sums[m][kLast]);
  }

  template <class Element, class Weight>
  TWITE_INLINE static void step(Sums (&sums)[Rows][Width], const Element* const (&rows)[Rows],
                                ptrdiff_t k, const Weight* packed) {
    constexpr int kVector = kLanes * Arithmetic::kDepth;
    using Vector = decltype(Arithmetic::weights(packed));
    Vector weights[Width];
    TWITE_UNROLL for (int n = 0; n < kLast; ++n) weights[n] =
        Arithmetic::weights(packed + n * kVector);
    weights[kLast] = bit_cast<Vector>(
        _mm512_broadcast_f32x8(read<__m256>(packed + kLast * kVector + kVector / 2)));
    const Ints is_upper = lane_numbers() >= kLanes / 2;
    TWITE_UNROLL for (int m = 1; m < Rows; m += 2) {
      const Vector pair[] = {Arithmetic::activation(rows[m - 1] + k),
                             Arithmetic::activation(rows[m] + k)};
      for_tile<2, kLast>([&](int i, int n) TWITE_INLINE_LAMBDA {
        sums[m - 1 + i][n] = Arithmetic::add_product(sums[m - 1 + i][n], pair[i], weights[n]);
      });
      const Floats both = select(is_upper, bit_cast<Floats>(pair[1]), bit_cast<Floats>(pair[0]));
      sums[m][kLast] =
          Arithmetic::add_product(sums[m][kLast], bit_cast<Vector>(both), weights[kLast]);
    }
  }

  // The lower half of a last vector overlaps the vector before, which has its sums.
  TWITE_INLINE static void unshare(Sums (&sums)[Rows][Width], int own_lanes) {
    const Ints lanes = lane_numbers();
    const Ints even = lanes + (lanes < kLanes / 2 ? splat(own_lanes) : splat(kLanes / 2));
    const Ints odd = lanes + (lanes < kLanes / 2 ? splat(own_lanes) : splat(kLanes));
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      sums[m][kLast] = bit_cast<Sums>(_mm512_permutex2var_ps(
          bit_cast<Floats>(sums[m][kLast - 1]), bit_cast<__m512i>(m % 2 == 0 ? even : odd),
          bit_cast<Floats>(sums[m | 1][kLast])));
    }
  }
};

}  // namespace twite::internal::cpu::TWITE_ISA

#endif
