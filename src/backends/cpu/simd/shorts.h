// Loads and stores of 16-bit integers, one to a lane.
#pragma once

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {

using ShortLanes = int16_t __attribute__((vector_size(2 * kLanes)));

// GCC widens a generic vector by halves, and x86 takes twice as long over a 32-bit product as over
// a pair of 16-bit ones. So there, `multiply_shorts` pairs each value with a zero.
#if defined(__AVX512F__)

TWITE_INLINE Ints widen(ShortLanes values) {
  return bit_cast<Ints>(_mm512_cvtepi16_epi32(bit_cast<__m256i>(values)));
}

TWITE_INLINE Ints multiply_shorts(ShortLanes values, Ints factors) {
  return bit_cast<Ints>(_mm512_madd_epi16(_mm512_cvtepu16_epi32(bit_cast<__m256i>(values)),
                                          bit_cast<__m512i>(factors)));
}

#elif defined(__AVX2__)

TWITE_INLINE Ints widen(ShortLanes values) {
  return bit_cast<Ints>(_mm256_cvtepi16_epi32(bit_cast<__m128i>(values)));
}

TWITE_INLINE Ints multiply_shorts(ShortLanes values, Ints factors) {
  return bit_cast<Ints>(_mm256_madd_epi16(_mm256_cvtepu16_epi32(bit_cast<__m128i>(values)),
                                          bit_cast<__m256i>(factors)));
}

#else

TWITE_INLINE Ints widen(ShortLanes values) { return __builtin_convertvector(values, Ints); }
TWITE_INLINE Ints multiply_shorts(ShortLanes values, Ints factors) {
  return widen(values) * factors;
}

#endif

// A whole vector or, if `count` is less, that many elements.
TWITE_INLINE ShortLanes load_shorts(const int16_t* from, int64_t count) {
  if (count >= kLanes) return read<ShortLanes>(from);
#if defined(__AVX512F__)
  return bit_cast<ShortLanes>(_mm256_maskz_loadu_epi16(first_lanes(static_cast<int>(count)), from));
#else
  int16_t lanes[kLanes] = {};
  copy_fewer_than<kLanes>(lanes, from, static_cast<int>(count));
  return read<ShortLanes>(lanes);
#endif
}

TWITE_INLINE Ints load_up_to(const int16_t* from, int64_t count) {
  return widen(load_shorts(from, count));
}

// The low 16 bits of each lane.
TWITE_INLINE void store_up_to(int16_t* to, Ints values, int64_t count) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i halves =
      _mm256_shuffle_epi8(bit_cast<__m256i>(values), _mm256_set1_epi64x(0x0d0c090805040100));
  const auto shorts = bit_cast<ShortLanes>(
      _mm_blend_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1), 0b1100));
#else
  const ShortLanes shorts = __builtin_convertvector(values, ShortLanes);
#endif
  if (count >= kLanes) return write(to, shorts);
#if defined(__AVX512F__)
  _mm256_mask_storeu_epi16(to, first_lanes(static_cast<int>(count)), bit_cast<__m256i>(shorts));
#else
  int16_t lanes[kLanes];
  write(lanes, shorts);
  copy_fewer_than<kLanes>(to, lanes, static_cast<int>(count));
#endif
}

}  // namespace twite::internal::cpu::TWITE_ISA
