// A step of a matrix product, in the order that suits a Cortex-A55 or A53. Those issue in order, so
// each load goes beside a product, and well before its first use. Other cores do not mind.
#pragma once

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {

// Keeps a load in its place, and so out of a pair of loads, beside which nothing can issue. Clang
// heeds only a barrier to all memory, for which GCC would spill the sums.
template <class T>
TWITE_INLINE T loaded_here(T value) {
#if defined(__clang__)
  __asm__ volatile("" ::: "memory");
#else
  __asm__ volatile("" : "+w"(value));
#endif
  return value;
}

// `Products` is as RowByRow takes it. Its activations are single lanes, and its products volatile.
template <class Products, class Sums, int Rows, int Width, class Element, class Weight>
TWITE_INLINE void step_in_order(Sums (&sums)[Rows][Width], const Element* const (&rows)[Rows],
                                ptrdiff_t k, const Weight* packed) {
  decltype(Products::weights(packed)) weights[Width];
  float activations[Rows];
  activations[0] = loaded_here(Products::activation(rows[0] + k));
  TWITE_UNROLL for (int n = 0; n < Width; ++n) {
    weights[n] = loaded_here(Products::weights(packed + n * kLanes * Products::kDepth));
  }
  TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      sums[m][n] = Products::add_product(sums[m][n], activations[m], weights[n]);
      const int next = m + 1 + n;
      if ((n == 1 || (m == 0 && n == 0)) && next < Rows)
        activations[next] = loaded_here(Products::activation(rows[next] + k));
    }
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA
