// A tile of bytes that is one vector wide, on AVX-512. Spreading each row's group would take more
// loads than the products leave time for. So one load spreads two groups, and each channel has two
// lanes.
#pragma once

#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/tiles.h"

#if defined(__AVX512F__)

namespace twite::internal::cpu::TWITE_ISA {

// Lanes `First` to `First` + 7 of each, in turn.
template <int First>
TWITE_INLINE Ints interleave_half(Ints early, Ints late) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...> /*all*/) TWITE_INLINE_LAMBDA {
    return __builtin_shufflevector(early, late, (First + Lane / 2 + Lane % 2 * kLanes)...);
  }(std::make_integer_sequence<int, kLanes>());
}

TWITE_INLINE Ints add_neighbours(Ints low, Ints high) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...> /*all*/) TWITE_INLINE_LAMBDA {
    return wrapping_add(__builtin_shufflevector(low, high, (2 * Lane)...),
                        __builtin_shufflevector(low, high, (2 * Lane + 1)...));
  }(std::make_integer_sequence<int, kLanes>());
}

// Adds all of a job's runs. With one of the `Halves`, only the first eight channels get their sums.
template <class Products, int Halves, int Rows, class Element>
TWITE_INLINE void sum_in_pairs(Ints (&sums)[Rows][1], const Element* const (&rows)[Rows],
                               const MatrixJob& job, const int8_t* packed) {
  using Group = decltype(Products::weights(packed));
  constexpr int kDepth = Products::kDepth;
  Ints halves[Rows][2] = {};
  const auto step = [&](Ints early, Ints late, const auto& spread) TWITE_INLINE_LAMBDA {
    const Ints weights[] = {interleave_half<0>(early, late),
                            interleave_half<kLanes / 2>(early, late)};
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      const Group groups = spread(rows[m]);
      TWITE_UNROLL for (int n = 0; n < Halves; ++n) {
        halves[m][n] = Products::add_product(halves[m][n], groups, bit_cast<Group>(weights[n]));
      }
    }
  };
  for (int run = 0; run < job.run_count; ++run) {
    ptrdiff_t k = job.run_offsets[run];
    const ptrdiff_t last = k + job.run_length - kDepth;
    for (; k < last; k += 2 * kDepth, packed += 2 * sizeof(Ints)) {
      step(read<Ints>(packed), read<Ints>(packed + sizeof(Ints)),
           [k](const Element* row) TWITE_INLINE_LAMBDA {
             return bit_cast<Group>(_mm512_set1_epi64(read<int64_t>(row + k)));
           });
    }
    if (k > last) continue;
    step(read<Ints>(packed), Ints{},
         [k](const Element* row) TWITE_INLINE_LAMBDA { return Products::activation(row + k); });
    packed += sizeof(Ints);
  }
  TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
    sums[m][0] = wrapping_add(sums[m][0], add_neighbours(halves[m][0], halves[m][1]));
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA

#endif
