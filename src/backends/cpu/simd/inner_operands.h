// Scales rows and channels for Winograd's inner product, and judges whether they may be paired: see
// matmul/kernels/inner_products.h.
#pragma once

#include <type_traits>

#include "backends/cpu/matmul/kernels/inner_products.h"
#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/tiles.h"

#if defined(__AVX512F__)

namespace twite::internal::cpu::TWITE_ISA {

// With a row, or a channel, in each lane.
struct Balance {
  Floats starts;  // Less the sum of a1 a2, or of w1 w2.
  Floats units;   // What undoes the scaling.
  Ints may_pair;
};

// For a1 and w1, by the step. Extra terms of one sign would pile up in the sums and take their
// bits.
inline constexpr float kPairSigns[kLanes] = {1,  -1, -1, 1, -1, 1, 1,  -1,
                                             -1, 1,  -1, 1, 1,  1, -1, -1};

// The power of two nearest to the mean of sizes with this total. Its range keeps products from
// overflowing or vanishing, and what is far outside it fails the bounds.
TWITE_INLINE Floats units_for(Floats totals, int terms) {
  const Floats means = totals * (1.4142135F / static_cast<float>(terms));
  const auto powers = bit_cast<Floats>(bit_cast<Ints>(means) & 0x7f800000);
  return clamp(powers, splat(0x1p-32F), splat(0x1p32F));
}

// Gives each lane of three vectors its term's sign.
TWITE_INLINE Floats term_signs(int vector) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...> /*all*/) TWITE_INLINE_LAMBDA {
    return Floats{
        ((vector * kLanes + Lane) % 3 == 0 ? kPairSigns[(vector * kLanes + Lane) / 3] : 1)...};
  }(std::make_integer_sequence<int, kLanes>());
}

// Of the 16 steps in three vectors, in some order. No two first terms have the same lane.
TWITE_INLINE Floats products_of_pairs(const Floats (&terms)[3]) {
  const auto every_third = [&](__mmask16 middle, __mmask16 last) TWITE_INLINE_LAMBDA {
    return _mm512_mask_blend_ps(last, _mm512_mask_blend_ps(middle, terms[0], terms[1]), terms[2]);
  };
  const auto seconds = bit_cast<__m512i>(every_third(0x9249, 0x4924));
  return Floats(every_third(0x4924, 0x2492)) *
         bit_cast<Floats>(_mm512_alignr_epi32(seconds, seconds, 1));
}

TWITE_INLINE Floats size_up_to_one(Floats values) {
  constexpr int kLesserSize = 0b1010;
  return _mm512_range_ps(values, splat(1.0F), kLesserSize);
}

// Calls visit(k, vectors) for each 16 steps. The last are filled with zeros.
template <class Visit>
TWITE_INLINE void for_steps_of_row(const float* row, ptrdiff_t terms, const Visit& visit) {
  ptrdiff_t k = 0;
  for (; k + 3 * kLanes <= terms; k += 3 * kLanes)
    visit(k, {load(row + k), load(row + k + kLanes), load(row + k + 2 * kLanes)});
  if (k == terms) return;
  const uint64_t left = (uint64_t{1} << (terms - k)) - 1;
  const auto part = [&](int i) TWITE_INLINE_LAMBDA -> Floats {
    return _mm512_maskz_loadu_ps(static_cast<__mmask16>(left >> i), row + lesser(k + i, terms));
  };
  visit(k, {part(0), part(kLanes), part(2 * kLanes)});
}

// Stages up to a vector of rows, which may be in their places already.
TWITE_INLINE Balance balance_rows(float* staged, ptrdiff_t stride, const float* const* rows,
                                  int count, int terms) {
  Floats masses[kLanes];
  Floats starts[kLanes];
  Floats extras[kLanes];
  for (int i = count; i < kLanes; ++i) masses[i] = starts[i] = extras[i] = Floats{};
  for (int i = 0; i < count; ++i) {
    Floats mass = {};
    for_steps_of_row(rows[i], terms, [&](ptrdiff_t /*k*/, const Floats(&a)[3]) TWITE_INLINE_LAMBDA {
      mass += absolute(a[0]) + absolute(a[1]) + absolute(a[2]);
    });
    masses[i] = mass;
  }
  const Floats units = units_for(sum_each(masses), terms);
  const Floats scales = 1.0F / units;
  for (int i = 0; i < count; ++i, staged += stride) {
    const Floats factors[] = {term_signs(0) * scales[i], term_signs(1) * scales[i],
                              term_signs(2) * scales[i]};
    Floats mass = {};
    Floats start = {};
    Floats extra = {};
    for_steps_of_row(rows[i], terms, [&](ptrdiff_t k, const Floats(&given)[3]) TWITE_INLINE_LAMBDA {
      const Floats a[] = {given[0] * factors[0], given[1] * factors[1], given[2] * factors[2]};
      TWITE_UNROLL for (int v = 0; v < 3; ++v) store(staged + k + v * kLanes, a[v]);
      const Floats products = products_of_pairs(a);
      start -= products;
      extra += absolute(products);
      mass += size_up_to_one(a[0]) + size_up_to_one(a[1]) + size_up_to_one(a[2]);
    });
    masses[i] = mass;
    starts[i] = start;
    extras[i] = extra;
  }
  const auto length = static_cast<float>(terms);
  return {sum_each(starts), units,
          (sum_each(extras) <= kMostExtraMass * length) &
              (sum_each(masses) >=
               kLeastMass * length + static_cast<float>(most_small_weights(terms)))};
}

TWITE_INLINE Floats load_weight_vector(const float* from) { return load(from); }
TWITE_INLINE Floats load_weight_vector(const uint16_t* from) { return load_halves(from); }
TWITE_INLINE Floats load_weight_vector(const int8_t* from) { return to_floats(load(from)); }

// One vector of a panel's channels. Zeros follow the terms, up to whole steps. Floats are scaled in
// place, and narrower weights by widen_steps().
template <class Weight>
TWITE_INLINE Balance balance_channels(Weight* weights, ptrdiff_t stride, int terms) {
  const int steps = divide_up(terms, 3);
  const auto term_at = [&](int step, int term) TWITE_INLINE_LAMBDA {
    return load_weight_vector(weights + (3 * step + term) * stride);
  };
  Floats mass = {};
  for (int step = 0; step < steps; ++step)
    mass += absolute(term_at(step, 0)) + absolute(term_at(step, 1)) + absolute(term_at(step, 2));
  const Floats units = units_for(mass, terms);
  const Floats scales = 1.0F / units;
  Floats starts = {};
  Floats extras = {};
  Ints large = {};
  for (int step = 0; step < steps; ++step) {
    const Floats w[] = {term_at(step, 0) * (scales * kPairSigns[step % kLanes]),
                        term_at(step, 1) * scales, term_at(step, 2) * scales};
    TWITE_UNROLL for (int term = 0; term < 3; ++term) {
      if constexpr (std::is_same_v<Weight, float>)
        store(weights + (3 * step + term) * stride, w[term]);
      large = absolute(w[term]) >= kSmallWeight ? large + 1 : large;
    }
    starts -= w[0] * w[1];
    extras += absolute(w[0] * w[1]);
  }
  // With a unit of 0, a channel of zeros gives exactly its bias.
  const Ints is_dead = mass == 0.0F;
  return {starts, select(is_dead, Floats{}, units),
          is_dead | ((large >= terms - most_small_weights(terms)) &
                     (extras <= kMostExtraMass * static_cast<float>(terms)))};
}

// Steps `first` to `end` - 1 of a panel of narrower weights, as a panel of floats has them.
template <int Width, class Weight>
TWITE_INLINE void widen_steps(float* to, const Weight* panel, ptrdiff_t first, ptrdiff_t end,
                              const float* units) {
  constexpr ptrdiff_t kStepWeights = 3 * Width * kLanes;
  Floats scales[Width];
  TWITE_UNROLL for (int n = 0; n < Width; ++n) {
    const Floats own = load(units + n * kLanes);
    scales[n] = select(own == 0.0F, own, 1.0F / own);
  }
  for (ptrdiff_t step = first; step < end; ++step, to += kStepWeights) {
    for_tile<3, Width>([&](int term, int n) TWITE_INLINE_LAMBDA {
      const int at = (term * Width + n) * kLanes;
      const Floats scaled = load_weight_vector(panel + step * kStepWeights + at) * scales[n];
      store(to + at, term == 0 ? scaled * kPairSigns[step % kLanes] : scaled);
    });
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA

#endif
