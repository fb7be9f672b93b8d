// A step of Winograd's inner product: see matmul/kernels/inner_products.h.
#pragma once

#include "backends/cpu/simd/tiles.h"

#if defined(__AVX512F__)

namespace twite::internal::cpu::TWITE_ISA {

// These two are written out, or the compiler would run ahead with them and spill the sums.
TWITE_INLINE Floats spread(const float& element) {
  Floats all;
  __asm__ volatile("vbroadcastss %1, %0" : "=v"(all) : "m"(element));
  return all;
}

// sums += (a1 + w2) * (a2 + w1)
TWITE_INLINE void accumulate_pair(Floats& sums, Floats a1, Floats a2, Floats w1, Floats w2) {
  Floats left;
  Floats right;
  __asm__ volatile("vaddps %3, %6, %1\n\tvaddps %4, %5, %2\n\tvfmadd231ps %1, %2, %0"
                   : "+v"(sums), "=&v"(left), "=v"(right)
                   : "v"(a1), "v"(a2), "v"(w1), "v"(w2));
}

// Those from `k` on. The weights are three steps of a panel of floats.
template <bool IsPaired, int Rows, int Width>
TWITE_INLINE void add_three_terms(Floats (&sums)[Rows][Width], const float* const (&rows)[Rows],
                                  ptrdiff_t k, const float* packed) {
  Floats weights[3][Width];
  for_tile<3, Width>([&](int term, int n) TWITE_INLINE_LAMBDA {
    weights[term][n] = in_register(load(packed + (term * Width + n) * kLanes));
  });
  const auto add_term = [&](int m, int term) TWITE_INLINE_LAMBDA {
    const Floats element = spread(rows[m][k + term]);
    TWITE_UNROLL for (int n = 0; n < Width; ++n) accumulate(sums[m][n], element, weights[term][n]);
  };
  if constexpr (IsPaired) {
    // Pairs and plain terms take turns, so both kinds of unit always have work.
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      const Floats first = spread(rows[m][k]);
      const Floats second = spread(rows[m][k + 1]);
      TWITE_UNROLL for (int n = 0; n < Width; ++n) {
        accumulate_pair(sums[m][n], first, second, weights[0][n], weights[1][n]);
      }
      add_term(m, 2);
    }
  } else {
    for_tile<3, Rows>([&](int term, int m) TWITE_INLINE_LAMBDA { add_term(m, term); });
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA

#endif
