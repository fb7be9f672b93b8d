// AVX2 with FMA, with and without AVX-VNNI. Included by vectors.h.
#pragma once

#include <immintrin.h>

namespace twite::internal::cpu::TWITE_ISA {

TWITE_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
TWITE_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
TWITE_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
TWITE_INLINE Floats square_root(Floats values) { return _mm256_sqrt_ps(values); }

TWITE_INLINE Floats load_first(const float* from, int count) {
  return _mm256_maskload_ps(from, bit_cast<__m256i>(Ints{0, 1, 2, 3, 4, 5, 6, 7} < count));
}

// A masked store is dozens of micro-operations on AMD cores.
TWITE_INLINE void store_first(float* to, Floats values, int count) {
  float lanes[kLanes];
  write(lanes, values);
  copy_fewer_than<kLanes>(to, lanes, count);
}

TWITE_INLINE Floats load_halves(const uint16_t* from) {
  return _mm256_cvtph_ps(read<__m128i>(from));
}

TWITE_INLINE Ints load_bytes(const int8_t* from) {
  return bit_cast<Ints>(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}

TWITE_INLINE Ints load_bytes(const uint8_t* from) {
  return bit_cast<Ints>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}

TWITE_INLINE void store_bytes(uint8_t* to, Ints values) {
  const __m256i low = _mm256_shuffle_epi8(bit_cast<__m256i>(values), _mm256_set1_epi32(0x0c080400));
  _mm_storeu_si64(
      to, _mm_unpacklo_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

// The subtraction saturates, which for a number whose low half is zero can be done by halves.
TWITE_INLINE Ints to_levels(Floats sums, Floats scales, float rounder) {
  const auto rounded = bit_cast<__m256i>(multiply_add(sums, scales, _mm256_set1_ps(rounder)));
  return bit_cast<Ints>(_mm256_subs_epi16(rounded, _mm256_set1_epi32(kRounderBits)));
}

inline constexpr bool kStoresAnyCount = false;

// Packing works within each half of a vector.
TWITE_INLINE void store_packed(uint8_t* to, __m256i early, __m256i late, uint32_t flips) {
  const __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(early, late),
                                                    _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  write(to, bit_cast<Unsigneds>(bytes) ^ flips);
}

template <int Width>
TWITE_INLINE void store_levels(uint8_t* to, const Ints (&levels)[Width], int /*count*/,
                               uint32_t flips) {
  const auto halve = [&](int n) TWITE_INLINE_LAMBDA {
    return _mm256_packs_epi32(bit_cast<__m256i>(levels[n]),
                              bit_cast<__m256i>(levels[(n + 1) % Width]));
  };
  if constexpr (Width == 4) {
    store_packed(to, halve(0), halve(2), flips);
  } else {
    static_assert(Width <= 2);
    const __m256i shorts = halve(0);
    const __m128i mixed =
        _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    const __m128i bytes = _mm_xor_si128(_mm_shuffle_epi32(mixed, 0b11'01'10'00),
                                        _mm_set1_epi32(static_cast<int>(flips)));
    __builtin_memcpy(to, &bytes, Width * kLanes);
  }
}

// Rounds to nearest, adds `zero`, and goes on as store_levels() does. It stores nothing, and gives
// false, for a NaN and for some values that are far outside a byte.
TWITE_INLINE bool store_if_short(uint8_t* to, const Floats (&steps)[4], int16_t zero,
                                 uint32_t flips) {
  const __m256i early =
      _mm256_packs_epi32(_mm256_cvtps_epi32(steps[0]), _mm256_cvtps_epi32(steps[1]));
  const __m256i late =
      _mm256_packs_epi32(_mm256_cvtps_epi32(steps[2]), _mm256_cvtps_epi32(steps[3]));
  // A conversion that fails gives the least integer.
  if (_mm256_movemask_epi8(
          _mm256_cmpeq_epi16(_mm256_min_epi16(early, late), _mm256_set1_epi16(INT16_MIN))) != 0)
    return false;
  const __m256i zeros = _mm256_set1_epi16(zero);
  store_packed(to, _mm256_adds_epi16(early, zeros), _mm256_adds_epi16(late, zeros), flips);
  return true;
}

#if defined(TWITE_AVX_VNNI)

using DotElement = uint8_t;

TWITE_INLINE void stage_bytes(DotElement* to, const uint8_t* from, uint8_t flip) {
  write(to, _mm256_xor_si256(read<__m256i>(from), _mm256_set1_epi8(static_cast<char>(flip))));
}

TWITE_INLINE __m256i load_weights(const int8_t* from) { return read<__m256i>(from); }

// Without its prefix, this would be assembled as the instruction of the same name in AVX-512.
TWITE_INLINE Ints dot(Ints sums, __m256i activations, __m256i weights) {
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(activations), "x"(weights));
  return sums;
}

// The same for pairs of int16.
TWITE_INLINE Ints dot_shorts(Ints sums, Ints activations, Ints weights) {
  __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(activations), "x"(weights));
  return sums;
}

#else

// The instruction that multiplies bytes saturates, so products are taken in 16-bit pairs.
using DotElement = int16_t;

TWITE_INLINE void stage_bytes(DotElement* to, const uint8_t* from, uint8_t flip) {
  const __m128i flips = _mm_set1_epi8(static_cast<char>(flip));
  write(to, _mm256_cvtepu8_epi16(_mm_xor_si128(read<__m128i>(from), flips)));
}

TWITE_INLINE __m256i load_weights(const int8_t* from) {
  return _mm256_cvtepi8_epi16(read<__m128i>(from));
}

TWITE_INLINE __m256i load_weights(const int16_t* from) { return read<__m256i>(from); }

// With the intrinsic, GCC starts every product before any sum, runs out of registers, and copies
// sums from one to another.
TWITE_INLINE Ints dot(Ints sums, __m256i activations, __m256i weights) {
  __asm__ volatile("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16(activations, weights)));
  return sums;
}

// Both products before either sum, in the two registers that a full tile has to spare.
TWITE_INLINE void dot_twice(Ints (&sums)[2], __m256i activations, const __m256i (&weights)[2]) {
  __m256i first;
  __asm__ volatile("vpmaddwd %4, %3, %2; vpmaddwd %5, %3, %3; vpaddd %2, %0, %0; vpaddd %3, %1, %1"
                   : "+x"(sums[0]), "+x"(sums[1]), "=&x"(first), "+&x"(activations)
                   : "x"(weights[0]), "x"(weights[1]));
}

#endif

TWITE_INLINE __m256i splat_group(const void* from) {
  return _mm256_set1_epi32(read<int32_t>(from));
}

TWITE_INLINE __m256i load_groups(const DotElement* from) { return read<__m256i>(from); }

inline constexpr int kLookupBytes = 32;

// A shuffle reads 16 entries, and gives zero for an index with its top bit set.
TWITE_INLINE void look_up(uint8_t* to, const uint8_t* from, const uint8_t* table) {
  const auto bytes = read<__m256i>(from);
  const __m256i flipped = _mm256_xor_si256(bytes, _mm256_set1_epi8(-128));
  __m256i rows[8];
  TWITE_UNROLL for (int i = 0; i < 8; ++i) {
    const __m256i low = _mm256_broadcastsi128_si256(read<__m128i>(table + 16 * i));
    const __m256i high = _mm256_broadcastsi128_si256(read<__m128i>(table + 128 + 16 * i));
    rows[i] = _mm256_or_si256(_mm256_shuffle_epi8(low, bytes), _mm256_shuffle_epi8(high, flipped));
  }
  // Bits 4, 5 and 6 of each byte then choose among the rows.
  TWITE_UNROLL for (int bit = 4; bit < 7; ++bit) {
    const __m256i choice = _mm256_slli_epi16(bytes, 7 - bit);
    TWITE_UNROLL for (int i = 0; i < 64 >> bit; ++i) {
      rows[i] = _mm256_blendv_epi8(rows[2 * i], rows[2 * i + 1], choice);
    }
  }
  write(to, rows[0]);
}

}  // namespace twite::internal::cpu::TWITE_ISA
