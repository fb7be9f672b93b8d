// Transposes a square of 32-bit lanes in registers.
#pragma once

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {

// Interleaves the low or the high halves of each group of four lanes, which is the cheap shuffle.
template <int Half, class Vector, int... Lane>
TWITE_INLINE Vector zip_in_groups(Vector a, Vector b, std::integer_sequence<int, Lane...> /*all*/) {
  return __builtin_shufflevector(
      a, b, (Lane / 4 * 4 + Half * 2 + Lane % 4 / 2 + Lane % 2 * sizeof...(Lane))...);
}

// The even or the odd groups of `a`, and then those of `b`.
template <int Odd, class Vector, int... Lane>
TWITE_INLINE Vector unzip_groups(Vector a, Vector b, std::integer_sequence<int, Lane...> /*all*/) {
  return __builtin_shufflevector(a, b, (Lane / 4 * 8 + Odd * 4 + Lane % 4)...);
}

template <class Vector, int Side>
TWITE_INLINE void transpose_square(Vector (&rows)[Side]) {
  constexpr auto kAll = std::make_integer_sequence<int, Side>();
  constexpr int kGroups = Side / 4;
  Vector mixed[Side];
  TWITE_UNROLL for (int round = 0; round < 2; ++round) {
    TWITE_UNROLL for (int i = 0; i < Side; i += 2) {
      const int from = i / 4 * 4 + i % 4 / 2;
      mixed[i] = zip_in_groups<0>(rows[from], rows[from + 2], kAll);
      mixed[i + 1] = zip_in_groups<1>(rows[from], rows[from + 2], kAll);
    }
    TWITE_UNROLL for (int i = 0; i < Side; ++i) rows[i] = mixed[i];
  }
  TWITE_UNROLL for (int round = 1; round < kGroups; round *= 2) {
    TWITE_UNROLL for (int i = 0; i < Side / 2; ++i) {
      const int from = i / 4 * 8 + i % 4;
      mixed[i] = unzip_groups<0>(rows[from], rows[from + 4], kAll);
      mixed[i + Side / 2] = unzip_groups<1>(rows[from], rows[from + 4], kAll);
    }
    TWITE_UNROLL for (int i = 0; i < Side; ++i) rows[i] = mixed[i];
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA
