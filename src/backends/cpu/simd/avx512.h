// AVX-512 F, BW, DQ and VL, and VNNI for dot(). Included by vectors.h.
#pragma once

#include <immintrin.h>

namespace twite::internal::cpu::kAvx512 {

TWITE_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
TWITE_INLINE Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
TWITE_INLINE Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
TWITE_INLINE Floats square_root(Floats values) { return _mm512_sqrt_ps(values); }

TWITE_INLINE __mmask16 first_lanes(int count) { return static_cast<__mmask16>((1U << count) - 1); }

TWITE_INLINE Floats load_first(const float* from, int count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

TWITE_INLINE void store_first(float* to, Floats values, int count) {
  _mm512_mask_storeu_ps(to, first_lanes(count), values);
}

TWITE_INLINE Floats load_halves(const uint16_t* from) {
  return _mm512_cvtph_ps(read<__m256i>(from));
}

TWITE_INLINE Ints load_bytes(const int8_t* from) {
  return bit_cast<Ints>(_mm512_cvtepi8_epi32(read<__m128i>(from)));
}

TWITE_INLINE Ints load_bytes(const uint8_t* from) {
  return bit_cast<Ints>(_mm512_cvtepu8_epi32(read<__m128i>(from)));
}

TWITE_INLINE void store_bytes(uint8_t* to, Ints values) {
  write(to, _mm512_cvtepi32_epi8(bit_cast<__m512i>(values)));
}

TWITE_INLINE Ints load_first(const int8_t* from, int count) {
  return bit_cast<Ints>(_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(first_lanes(count), from)));
}

TWITE_INLINE Ints load_first(const uint8_t* from, int count) {
  return bit_cast<Ints>(_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first_lanes(count), from)));
}

TWITE_INLINE void store_first(uint8_t* to, Ints values, int count) {
  _mm_mask_storeu_epi8(to, first_lanes(count), _mm512_cvtepi32_epi8(bit_cast<__m512i>(values)));
}

// The subtraction saturates, which for a number whose low half is zero can be done by halves.
TWITE_INLINE Ints to_levels(Floats sums, Floats scales, float rounder) {
  const auto rounded = bit_cast<__m512i>(multiply_add(sums, scales, _mm512_set1_ps(rounder)));
  return bit_cast<Ints>(_mm512_subs_epi16(rounded, _mm512_set1_epi32(kRounderBits)));
}

inline constexpr bool kStoresAnyCount = true;

template <int Width>
TWITE_INLINE void store_levels(uint8_t* to, const Ints (&levels)[Width], int count,
                               uint32_t flips) {
  const auto halve = [&](int n) __attribute__((always_inline)) {
    return _mm512_packs_epi32(bit_cast<__m512i>(levels[n % Width]),
                              bit_cast<__m512i>(levels[(n + 1) % Width]));
  };
  // Packing works within each quarter of a vector.
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  const __m512i mixed = _mm512_packus_epi16(halve(0), halve(Width > 2 ? 2 : 0));
  const __m512i bytes = _mm512_xor_si512(_mm512_permutexvar_epi32(order, mixed),
                                         _mm512_set1_epi32(static_cast<int>(flips)));
  const uint64_t mask = ~uint64_t{0} >> (64 - count);
  if constexpr (Width == 1) {
    _mm_mask_storeu_epi8(to, mask, _mm512_castsi512_si128(bytes));
  } else if constexpr (Width == 2) {
    _mm256_mask_storeu_epi8(to, mask, _mm512_castsi512_si256(bytes));
  } else {
    _mm512_mask_storeu_epi8(to, mask, bytes);
  }
}

using DotElement = uint8_t;

TWITE_INLINE void stage_bytes(DotElement* to, const uint8_t* from, uint8_t flip) {
  write(to, _mm512_xor_si512(read<__m512i>(from), _mm512_set1_epi8(static_cast<char>(flip))));
}

TWITE_INLINE __m512i splat_group(const DotElement* from) {
  return _mm512_set1_epi32(read<int32_t>(from));
}

TWITE_INLINE __m512i load_groups(const DotElement* from) { return read<__m512i>(from); }
TWITE_INLINE __m512i load_weights(const int8_t* from) { return read<__m512i>(from); }

// With the intrinsic, GCC copies each sum to another register and back around the instruction.
TWITE_INLINE Ints dot(Ints sums, __m512i activations, __m512i weights) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(activations), "v"(weights));
  return sums;
}

// The same for pairs of int16.
TWITE_INLINE Ints dot_shorts(Ints sums, Ints activations, Ints weights) {
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(activations), "v"(weights));
  return sums;
}

inline constexpr int kLookupBytes = 32;

// A two-register permute reads 64 entries of 16 bits, each of which holds two of the table's.
TWITE_INLINE void look_up(uint8_t* to, const uint8_t* from, const uint8_t* table) {
  const __m512i bytes = _mm512_cvtepu8_epi16(read<__m256i>(from));
  const __m512i index = _mm512_srli_epi16(bytes, 1);
  const auto has_bit = [&](short bit) {
    return _mm512_test_epi16_mask(bytes, _mm512_set1_epi16(bit));
  };
  const auto half = [&](const uint8_t* entries) {
    return _mm512_permutex2var_epi16(read<__m512i>(entries), index, read<__m512i>(entries + 64));
  };
  const __m512i pairs = _mm512_mask_blend_epi16(has_bit(128), half(table), half(table + 128));
  write(to, _mm512_cvtepi16_epi8(_mm512_mask_srli_epi16(pairs, has_bit(1), pairs, 8)));
}

// The same for a whole vector, with VBMI, whose permutes read 128 bytes.
TWITE_INLINE void look_up_with_vbmi(uint8_t* to, const uint8_t* from, const __m512i (&table)[4]) {
  const auto bytes = read<__m512i>(from);
  const auto half = [&](int first) {
    __m512i entries = bytes;
    __asm__("vpermi2b %2, %1, %0" : "+v"(entries) : "v"(table[first]), "v"(table[first + 1]));
    return entries;
  };
  write(to, _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), half(0), half(2)));
}

}  // namespace twite::internal::cpu::kAvx512
