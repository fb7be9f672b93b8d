// Elementary functions on vectors, good to a few units in the last place unless they say otherwise.
#pragma once

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {

inline constexpr float kInfinity = __builtin_inff();
inline constexpr int32_t kSignBit = INT32_MIN;

TWITE_INLINE Floats absolute(Floats x) { return bit_cast<Floats>(bit_cast<Ints>(x) & ~kSignBit); }

TWITE_INLINE Floats with_sign_of(Floats size, Floats sign) {
  return bit_cast<Floats>(bit_cast<Ints>(size) | (bit_cast<Ints>(sign) & kSignBit));
}

TWITE_INLINE Ints is_nan(Floats x) { return x != x; }  // NOLINT(misc-redundant-expression)

// A NaN on either side is the result. NEON's own instructions see to that.
TWITE_INLINE Floats maximum(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_mask_max_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
#else
  return kIsa >= Isa::kNeon ? max(b, a) : select(is_nan(b), b, max(b, a));
#endif
}

TWITE_INLINE Floats minimum(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_mask_min_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
#else
  return kIsa >= Isa::kNeon ? min(b, a) : select(is_nan(b), b, min(b, a));
#endif
}

// Kernels run with subnormal numbers flushed to zero, but a root, a logarithm or a quotient of one
// is far from that of zero. So it is read from its bits, and made 2^24 times as large.
struct Normalized {
  TWITE_INLINE explicit Normalized(Floats x) {
    const Ints size = bit_cast<Ints>(absolute(x));
    is_raised = size < bit_cast<int32_t>(0x1p-126F);
    value = select(is_raised, with_sign_of(to_floats(size) * 0x1p-125F, x), x);
  }

  TWITE_INLINE Floats if_raised(float factor) const {
    return select(is_raised, splat(factor), splat(1.0F));
  }

  Ints is_raised;
  Floats value;
};

// Subnormal numbers come first in this order, and zero last.
TWITE_INLINE Ints rank_of_size(Floats x) {
  return bit_cast<Ints>((bit_cast<Unsigneds>(x) << 1) + 0x7fffffffU);
}

TWITE_INLINE bool has_subnormal(Ints ranks) { return is_any(ranks < INT32_MIN + 0xffffff); }

TWITE_INLINE bool are_positive_and_normal(Floats x) {
  return !is_any(wrapping_add(bit_cast<Ints>(x), splat(0x800000)) < 0x1000000);
}

TWITE_INLINE Floats root(Floats x) {
  if (!has_subnormal(rank_of_size(x))) [[likely]]
    return square_root(x);
  const Normalized normal(x);
  return square_root(normal.value) * normal.if_raised(0x1p-12F);
}

// The same bits by products, so that other vectors have the unit for roots meanwhile. The last
// correction is made with bounds on its slope. If both round alike, the true root does too.
TWITE_INLINE Floats root_by_products(Floats x) {
#if defined(__AVX2__)
#if defined(__AVX512F__)
  const Floats inverse = _mm512_rsqrt14_ps(x);
#else
  const Floats inverse = _mm256_rsqrt_ps(x);  // Within 1.5 / 4096 of its size.
#endif
  const Floats low_slope = inverse * (0.5F - 0x1p-12F);
  const Floats rough = x * inverse;
  const Floats near = multiply_add(multiply_add(-rough, rough, x), inverse * 0.5F, rough);
  const Floats residual = multiply_add(-near, near, x);
  const Floats result = multiply_add(residual, low_slope, near);
  const Floats other = multiply_add(residual, inverse * (0.5F + 0x1p-12F), near);
  // The residual of a smaller number could be subnormal.
  if (lane_bits((result == other) & (x > 0x1p-60F)) == (1U << kLanes) - 1) [[likely]]
    return result;
#endif
  return root(x);
}

TWITE_INLINE Floats inverse_root(Floats x) {
#if defined(__AVX512F__)
  // One Newton step. It has no result for 0 or infinity, whose estimates are exact.
  const auto improve = [](Floats given, Floats estimate) TWITE_INLINE_LAMBDA {
    const Floats error = multiply_add(given * estimate, -estimate, splat(1.0F));
    return multiply_add(estimate * 0.5F, error, estimate);
  };
  if (are_positive_and_normal(x)) [[likely]]
    return improve(x, _mm512_rsqrt14_ps(x));
  const Normalized normal(x);
  const Floats estimate = _mm512_rsqrt14_ps(normal.value);
  const Floats better = improve(normal.value, estimate);
  return select(is_nan(better), estimate, better) * normal.if_raised(0x1p12F);
#elif defined(__AVX2__)
  // The estimate has only 12 bits, so it takes a second term. Each lane's result is its own.
  const Floats estimate = _mm256_rsqrt_ps(x);
  const Floats error = multiply_add(x * estimate, -estimate, splat(1.0F));
  const Floats better =
      multiply_add(estimate * error, multiply_add(error, splat(0.375F), splat(0.5F)), estimate);
  if (are_positive_and_normal(x)) [[likely]]
    return better;
  return select((x >= 0x1p-126F) & (x < kInfinity), better, 1.0F / root(x));
#else
  return 1.0F / root(x);
#endif
}

TWITE_INLINE Floats quotient(Floats a, Floats b) {
  if (!has_subnormal(lesser(rank_of_size(a), rank_of_size(b)))) [[likely]]
    return a / b;
  const Normalized dividend(a);
  const Normalized divisor(b);
  return dividend.value / divisor.value *
         (dividend.if_raised(0x1p-24F) * divisor.if_raised(0x1p24F));
}

// The coefficients are from the highest power down.
template <class... Lower>
TWITE_INLINE Floats polynomial(Floats x, float highest, Lower... lower) {
  Floats sum = splat(highest);
  ((sum = multiply_add(sum, x, splat(lower))), ...);
  return sum;
}

// e^x - 1, for x of up to half of ln 2 in size.
TWITE_INLINE Floats expm1_of_small(Floats x) {
  return multiply_add(x * x, polynomial(x, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F), x);
}

// e^x as 2^power * (1 + excess).
struct ExpParts {
  Ints power;
  Floats excess;
};

TWITE_INLINE ExpParts exp_parts(Floats x) {
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kLn2High = 0x1.62e4p-1F;  // Short, so that its multiples are exact.
  constexpr float kLn2Low = 0x1.7f7d1cp-20F;
  const Floats shifted = multiply_add(x, splat(1.44269504F), splat(kRounder));
  const Floats power = shifted - kRounder;
  const Floats rest =
      multiply_add(power, splat(-kLn2Low), multiply_add(power, splat(-kLn2High), x));
  return {wrapping_add(bit_cast<Ints>(shifted), splat(-bit_cast<int32_t>(kRounder))),
          expm1_of_small(rest)};
}

TWITE_INLINE Floats two_to_the(Ints power) {
  return bit_cast<Floats>(wrapping_add(power, splat(127)) << 23);
}

// 2^x as the product of a number near 1 and a power of two, for x from -127 to 128. The rounder
// holds the exponent's bias, and at those bounds the power's bits are those of zero and of
// infinity.
struct Exp2Parts {
  static constexpr float kBiasedRounder = kRounder + 127;

  TWITE_INLINE explicit Exp2Parts(Floats x) {
    const Floats shifted = x + kBiasedRounder;
    split(shifted, x - (shifted - kBiasedRounder));
  }

  // For x times `rate`, in one step less.
  TWITE_INLINE Exp2Parts(Floats x, Floats rate) {
    const Floats shifted = multiply_add(x, rate, splat(kBiasedRounder));
    split(shifted, multiply_add(x, rate, kBiasedRounder - shifted));
  }

  TWITE_INLINE void split(Floats shifted, Floats fraction) {
    near_one = polynomial(fraction, 1.3264708e-3F, 9.6715232e-3F, 5.5507340e-2F, 0.24022242F,
                          0.69314700F, 1.0F);
    power = bit_cast<Floats>(bit_cast<Unsigneds>(shifted) << 23);
  }

  Floats near_one;
  Floats power;
};

// 2^x, for x up to 0, within 2e-7 of its size. Results that would be subnormal are 0.
TWITE_INLINE Floats exp2_of_negative(Floats x) {
#if defined(__AVX512F__)
  // The scaling rounds its power down, and takes any.
  const Floats fraction = _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
  return _mm512_scalef_ps(polynomial(fraction, 0.00186715298F, 0.00901698135F, 0.0557999462F,
                                     0.240164444F, 0.693151295F, 1.0F),
                          x);
#else
  const Exp2Parts parts(max(splat(-127.0F), x));
  return parts.near_one * parts.power;
#endif
}

// e^x - 1, for x up to 0. One part of ln 2 is enough, since its error shrinks with the power.
TWITE_INLINE Floats expm1_of_negative(Floats x) {
  constexpr float kBiasedRounder = kRounder + 127;
  x = max(splat(-20.0F), x);
  const Floats shifted = multiply_add(x, splat(1.44269504F), splat(kBiasedRounder));
  const Floats rest = multiply_add(shifted - kBiasedRounder, splat(-0.69314718F), x);
  const auto scale = bit_cast<Floats>(bit_cast<Unsigneds>(shifted) << 23);
  return multiply_add(scale, expm1_of_small(rest), scale - 1.0F);
}

TWITE_INLINE Floats exponential(Floats x) {
  const ExpParts parts = exp_parts(clamp(x, splat(-105.0F), splat(90.0F)));
  // In two parts, since the whole power may not be a float.
  const Ints half = parts.power >> 1;
  const Floats first = two_to_the(half);
  return multiply_add(parts.excess, first, first) * two_to_the(parts.power - half);
}

// Of x / 2^places, where x is a positive normal number.
TWITE_INLINE Floats logarithm_of_normal(Floats x, Ints places) {
  // x = 2^power * m, with m from 1 / sqrt(2) to sqrt(2), and ln m = 2 atanh((m - 1) / (m + 1)).
  const auto bits = bit_cast<Ints>(x);
  const Ints power = (bits - bit_cast<int32_t>(0.70710678F)) >> 23;
  const auto m = bit_cast<Floats>(bits - (power << 23));
  const Floats ratio = (m - 1.0F) / (m + 1.0F);
  const Floats series = polynomial(ratio * ratio, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F);
  return multiply_add(to_floats(power - places), splat(0.69314718F), ratio * series);
}

TWITE_INLINE Floats logarithm(Floats given) {
  if (are_positive_and_normal(given)) [[likely]]
    return logarithm_of_normal(given, Ints{});
  const auto [is_raised, x] = Normalized(given);
  const Floats special =
      select(x < 0.0F, splat(__builtin_nanf("")), select(x == 0.0F, splat(-kInfinity), x));
  return select((x > 0.0F) & (x < kInfinity), logarithm_of_normal(absolute(x), is_raised & 24),
                special);
}

// `factor` times the logistic of x times `rate`.
TWITE_INLINE Floats times_logistic(Floats factor, Floats x, float rate = 1) {
  const Floats exponent = x * (rate * -1.44269504F);
#if defined(__AVX512F__)
  return factor / (exp2_of_negative(exponent) + 1.0F);  // There it takes any sign.
#else
  const Exp2Parts parts(clamp(exponent, splat(-127.0F), splat(128.0F)));
  return factor / multiply_add(parts.near_one, parts.power, splat(1.0F));
#endif
}

TWITE_INLINE Floats logistic(Floats x) { return times_logistic(splat(1.0F), x); }

// A minimax fit, which has passed 1 by the end of its range.
TWITE_INLINE Floats hyperbolic_tangent(Floats given) {
  const Floats x = clamp(given, splat(-9.5F), splat(9.5F));
  const Floats square = x * x;
  const Floats above =
      polynomial(square, 1.39619898e-8F, 2.10436974e-5F, 3.52193485e-3F, 0.134032115F, 1.0F);
  const Floats below =
      polynomial(square, 8.02385784e-7F, 3.32875061e-4F, 2.59772111e-2F, 0.467365354F, 1.0F);
  return clamp(x * above / below, splat(-1.0F), splat(1.0F));
}

// The base-2 logarithm of the normal distribution's tail. The polynomial is a minimax fit, and
// falls steadily past the fitted range. Bits are compared, which leaves the float units to the
// products.
TWITE_INLINE Floats log_of_normal_tail(Floats x) {
  const Ints size = lesser(bit_cast<Ints>(absolute(x)), bit_cast<Ints>(splat(16.0F)));
  return polynomial(bit_cast<Floats>(size), -2.3348678e-6F, 3.3736840e-5F, -1.6128921e-4F,
                    -1.9171461e-4F, 7.1268794e-3F, -5.2533623e-2F, -0.45919827F, -1.1511060F,
                    -1.0F);
}

// x times the normal distribution's integral, which is within 1e-7.
TWITE_INLINE Floats gelu(Floats x, Floats log_of_tail) {
  const Ints negative = lesser(bit_cast<Ints>(x), bit_cast<Ints>(splat(16.0F))) | kSignBit;
  return multiply_add(bit_cast<Floats>(negative), exp2_of_negative(log_of_tail), max(Floats{}, x));
}

// Multiples of pi are taken off in four parts, the first three so short that their products are
// exact.
template <bool IsCosine>
TWITE_INLINE Floats sine(Floats x) {
  const Floats shifted =
      multiply_add(x, splat(0.318309886F), splat(IsCosine ? 0.5F : 0.0F)) + kRounder;
  const Floats turns = (shifted - kRounder) - (IsCosine ? 0.5F : 0.0F);
  Floats rest = multiply_add(turns, splat(-0x1.92p1F), x);
  rest = multiply_add(turns, splat(-0x1.fbp-11F), rest);
  rest = multiply_add(turns, splat(-0x1.51p-21F), rest);
  rest = multiply_add(turns, splat(-0x1.0b4612p-33F), rest);
  rest = bit_cast<Floats>(bit_cast<Unsigneds>(rest) ^ (bit_cast<Unsigneds>(shifted) << 31));
  const Floats square = rest * rest;
  return multiply_add(
      rest * square,
      polynomial(square, 2.60386514e-6F, -1.98087786e-4F, 8.3330553e-3F, -0.166666597F), rest);
}

// Past here those products are not exact.
inline constexpr float kLargestAngle = 32768;

TWITE_INLINE Floats hard_swish(Floats x, Floats sixth = splat(1.0F / 6)) {
  return x * clamp(multiply_add(x, sixth, splat(0.5F)), Floats{}, splat(1.0F));
}

TWITE_INLINE Floats leak(Floats x, Floats slope) { return select(x < 0.0F, x * slope, x); }

}  // namespace twite::internal::cpu::TWITE_ISA
