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

template <class T>
TWITE_INLINE T added_here(T value, int more) {
  __asm__ volatile("" : "+r"(value));
  value += more;
  __asm__ volatile("" : "+r"(value));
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

template <int Lane>
TWITE_INLINE void add_lane_product(Floats& sums, Floats weights, uint8x8_t pair) {
  __asm__ volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sums) : "w"(weights), "w"(pair), "i"(Lane));
}

template <int Lane>
TWITE_INLINE void add_lane_product(Ints& sums, int8x16_t weights, uint8x8_t pair) {
  __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[%3]"
                   : "+w"(sums)
                   : "w"(weights), "w"(pair), "i"(Lane));
}

// Takes the two steps at byte `offset` of the rows, and moves past them. The tile must leave a
// register for each row and two for weights. One load gives a row's activations for both steps, and
// each vector of weights comes while the one before is multiplied. No product issues beside such a
// load, so the additions go there.
template <class Products, class Sums, int Rows, int Width, class Element, class Weight>
TWITE_INLINE void step_twice_in_order(Sums (&sums)[Rows][Width], const Element* const (&rows)[Rows],
                                      ptrdiff_t& offset, const Weight*& packed) {
  constexpr int kAhead = 3;  // Products, which take as long as a load.
  constexpr int kColumns = 2 * Width;
  constexpr int kColumnWeights = kLanes * Products::kDepth;
  uint8x8_t pairs[Rows];
  const auto load_pair = [&](int m) TWITE_INLINE_LAMBDA {
    pairs[m] = loaded_here(vld1_u8(reinterpret_cast<const uint8_t*>(rows[m]) + offset));
  };
  load_pair(0);
  auto next = loaded_here(Products::weights(packed));
  TWITE_UNROLL for (int m = 1; m < kAhead; ++m) load_pair(m);
  TWITE_UNROLL for (int n = 0; n < kColumns; ++n) {
    const auto weights = next;
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      if (n < Width) add_lane_product<0>(sums[m][n], weights, pairs[m]);
      if (n >= Width) add_lane_product<1>(sums[m][n - Width], weights, pairs[m]);
      if (n == 0 && m + kAhead < Rows) load_pair(m + kAhead);
      if (m + kAhead != Rows || n + 1 == kColumns) continue;
      next = loaded_here(Products::weights(packed + (n + 1) * kColumnWeights));
      if (n == 0) offset = added_here(offset, sizeof(uint8x8_t));
      if (n + 2 == kColumns) packed = added_here(packed, kColumns * kColumnWeights);
    }
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA
