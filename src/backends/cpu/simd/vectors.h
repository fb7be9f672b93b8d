// The vector layer. Each file in kernels/ is compiled once for each instruction set, with
// TWITE_ISA naming it, and sees that set's vectors in a namespace of that set's own. Kernels use
// nothing inline from outside it, so no function is shared between files built with other flags.
//
// Floats and Ints take the usual operators. A set's header adds:
//   multiply_add(a, b, c)      a * b + c, fused or not
//   min, max, square_root      min and max give their second operand if that is NaN
//   load_first, store_first    part of a vector of floats, touching no other memory
//   load_bytes, store_bytes    a byte for each lane, widened; the low byte of each lane
//   load_halves                a float16 for each lane, widened
//   to_levels(a, b, rounder)   a * b + rounder, rounded once, less kRounder. Far outside a byte,
//                              any number that is outside it on the same side
//   store_levels               a row of a tile, saturated to unsigned bytes and flipped. It stores
//                              whole vectors' worth, unless kStoresAnyCount
//   DotElement, stage_bytes, splat_group, load_groups, load_weights, dot
//                              the 8-bit dot product that IsaTraits describes
//   look_up                    kLookupBytes bytes through a table of 256
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "backends/cpu/isa.h"
#include "backends/cpu/pointwise/kernels/coding.h"
#include "base/bit_cast.h"
#include "base/integers.h"
#include "base/poison.h"

#define TWITE_INLINE [[gnu::always_inline]] inline
#define TWITE_INLINE_LAMBDA __attribute__((always_inline))
#if defined(TWITE_HAS_ASAN)
#define TWITE_UNROLL  // Instrumenting unrolled tiles would take minutes.
#else
#define TWITE_UNROLL _Pragma("GCC unroll 32")
#endif
#if defined(__clang__)
#define TWITE_INDEPENDENT  // It checks as it runs, and warns if a hint is not followed.
#else
#define TWITE_INDEPENDENT _Pragma("GCC ivdep")
#endif
#define TWITE_UNROLL_TWICE _Pragma("GCC unroll 2")
#define TWITE_KEEP_ROLLED _Pragma("GCC unroll 1")

namespace twite::internal::cpu::TWITE_ISA {

inline constexpr Isa kIsa = Isa::TWITE_ISA;
inline constexpr IsaTraits kTraits = traits_of(kIsa);
inline constexpr int kLanes = kTraits.lanes;
inline constexpr int kPanelChannels = kTraits.panel_vectors * kLanes;

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Unsigneds = uint32_t __attribute__((vector_size(4 * kLanes)));

// A long sum moves what it has into doubles after this many terms, or its roundings would add up.
using Doubles = double __attribute__((vector_size(8 * kLanes)));
inline constexpr int64_t kLongestChain = 256;

template <class T>
TWITE_INLINE T read(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
TWITE_INLINE void write(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// Integer sums wrap, as the instructions do: a bias may be anything.
TWITE_INLINE Ints wrapping_add(Ints a, Ints b) {
  return bit_cast<Ints>(bit_cast<Unsigneds>(a) + bit_cast<Unsigneds>(b));
}

// For sets with no masked loads and stores. The sizes are fixed, so that memcpy is never called.
template <int Limit, class T>
TWITE_INLINE void copy_fewer_than(T* to, const T* from, int count) {
  if constexpr (Limit > 1) {
    constexpr int kPiece = Limit / 2;
    const int done = count & kPiece;
    if (done != 0) __builtin_memcpy(to, from, kPiece * sizeof(T));
    copy_fewer_than<kPiece>(to + done, from + done, count);
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA

#include TWITE_ISA_HEADER

namespace twite::internal::cpu::TWITE_ISA {

template <class T>
TWITE_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
TWITE_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

TWITE_INLINE Floats splat(float value) { return value - Floats{}; }
TWITE_INLINE Ints splat(int32_t value) { return value + Ints{}; }
TWITE_INLINE Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }

TWITE_INLINE Floats clamp(Floats values, Floats lowest, Floats highest) {
  return min(highest, max(lowest, values));
}

// `mask` is the result of a comparison.
TWITE_INLINE Floats select(Ints mask, Floats if_true, Floats if_false) {
  return mask != 0 ? if_true : if_false;
}

// Floats as they are, and bytes as Ints.
TWITE_INLINE Floats load(const float* from) { return read<Floats>(from); }
TWITE_INLINE Ints load(const int32_t* from) { return read<Ints>(from); }
TWITE_INLINE Ints load(const int8_t* from) { return load_bytes(from); }
TWITE_INLINE Ints load(const uint8_t* from) { return load_bytes(from); }
TWITE_INLINE void store(float* to, Floats values) { write(to, values); }
TWITE_INLINE void store(uint8_t* to, Ints values) { store_bytes(to, values); }

// These take fewer elements than a vector has. The other lanes load as zeros.
template <class Byte>
TWITE_INLINE Ints load_first(const Byte* from, int count) {
  Byte bytes[kLanes] = {};
  copy_fewer_than<kLanes>(bytes, from, count);
  return load_bytes(bytes);
}

template <class Byte>
TWITE_INLINE void store_first(Byte* to, Ints values, int count) {
  Byte bytes[kLanes];
  store_bytes(bytes, values);
  copy_fewer_than<kLanes>(to, bytes, count);
}

// A whole vector or, if `count` is less, that many elements.
template <class T>
TWITE_INLINE auto load_up_to(const T* from, int64_t count) {
  return count >= kLanes ? load(from) : load_first(from, static_cast<int>(count));
}

template <class T, class Vector>
TWITE_INLINE void store_up_to(T* to, Vector values, int64_t count) {
  if (count >= kLanes) {
    store(to, values);
  } else {
    store_first(to, values, static_cast<int>(count));
  }
}

TWITE_INLINE Floats to_floats(Floats values) { return values; }
TWITE_INLINE Floats to_floats(const Doubles& values) {
  return __builtin_convertvector(values, Floats);
}

TWITE_INLINE void add_to(Doubles& totals, Floats values) {
  totals += __builtin_convertvector(values, Doubles);
}

template <int Half, class Vector, int... Lane>
TWITE_INLINE Vector swap_halves(Vector values, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(values, values, (Lane ^ Half)...);
}

// Combines all the lanes of a vector, and gives the result in each.
template <int Half = kLanes / 2, class Vector, class Combine>
TWITE_INLINE Vector fold_to_all(Vector values, const Combine& combine) {
  if constexpr (Half == 0) {
    return values;
  } else {
    const Vector swapped = swap_halves<Half>(values, std::make_integer_sequence<int, kLanes>());
    return fold_to_all<Half / 2>(combine(values, swapped), combine);
  }
}

template <class Vector, class Combine>
TWITE_INLINE auto fold(Vector values, const Combine& combine) {
  return fold_to_all(values, combine)[0];
}

// A bit for each lane of the result of a comparison, from the lowest up.
TWITE_INLINE uint32_t lane_bits(Ints mask) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(bit_cast<__m512i>(mask));
#elif defined(__AVX__)
  return _mm256_movemask_ps(bit_cast<__m256>(mask));
#elif defined(__aarch64__)
  return vaddvq_s32(mask & Ints{1, 2, 4, 8});
#else
  return fold(mask & Ints{1, 2, 4, 8}, [](Ints a, Ints b) { return a | b; });
#endif
}

TWITE_INLINE bool is_any(Ints mask) {
  if constexpr (kLanes > 4) return lane_bits(mask) != 0;
  return fold(mask, [](Ints a, Ints b) { return a | b; }) != 0;
}

// Combines neighbouring lanes within each group of four, which is the cheap shuffle, or else
// neighbouring groups. The first half of the result, or of each group, comes from `a`.
template <bool AcrossGroups, class Vector, class Combine, int... Lane>
TWITE_INLINE Vector fold_neighbours(Vector a, Vector b, const Combine& combine,
                                    std::integer_sequence<int, Lane...> /*all*/) {
  constexpr int kApart = AcrossGroups ? 4 : 1;
  constexpr int kFirst[] = {AcrossGroups ? Lane / 4 * 8 + Lane % 4
                                         : Lane / 4 * 4 + Lane % 2 * 2 + Lane / 2 % 2 * kLanes...};
  // Only as floats does GCC shuffle two vectors in one instruction on x86.
  const auto early = bit_cast<Floats>(a);
  const auto late = bit_cast<Floats>(b);
  return combine(
      bit_cast<Vector>(__builtin_shufflevector(early, late, kFirst[Lane]...)),
      bit_cast<Vector>(__builtin_shufflevector(early, late, (kFirst[Lane] + kApart)...)));
}

// Lane i combines all of vector i's lanes. Each round halves the lanes that one vector takes.
template <int Count = kLanes, class Vector, class Combine>
TWITE_INLINE Vector fold_each(const Vector* vectors, const Combine& combine) {
  if constexpr (Count == 1) {
    return vectors[0];
  } else {
    return fold_neighbours<(Count > 4)>(fold_each<Count / 2>(vectors, combine),
                                        fold_each<Count / 2>(vectors + Count / 2, combine), combine,
                                        std::make_integer_sequence<int, kLanes>());
  }
}

template <class Vector>
TWITE_INLINE Vector sum_each(const Vector* vectors) {
  return fold_each(vectors, [](Vector a, Vector b) TWITE_INLINE_LAMBDA { return a + b; });
}

// GCC would load a vector again for each product that takes it.
TWITE_INLINE Floats in_register(Floats values) {
#if defined(__AVX__)
  __asm__("" : "+v"(values));
#endif
  return values;
}

// sums += a * b. In a long unrolled tile, GCC would reorder these and copy sums between registers.
TWITE_INLINE void accumulate(Floats& sums, Floats a, Floats b) {
#if defined(__AVX2__)
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#else
  sums = multiply_add(a, b, sums);
#endif
}

TWITE_INLINE void accumulate(Floats& sums, Floats a, const float* b) {
#if defined(__AVX2__)
  __asm__ volatile("vfmadd231ps %2, %1, %0"
                   : "+v"(sums)
                   : "v"(a), "m"(*reinterpret_cast<const float(*)[kLanes]>(b)));
#else
  sums = multiply_add(a, load(b), sums);
#endif
}

// What is read through the result is read anew, and not kept from before in a register or a spill.
template <class T>
TWITE_INLINE T* unforeseen(T* pointer) {
  __asm__ volatile("" : "+r"(pointer));
  return pointer;
}

// Into L2. The address is a number, since it may be past the end of its array.
TWITE_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(bit_cast<const void*>(address), 0, 2);
}

TWITE_INLINE Ints lane_numbers() {
  Ints numbers = {};
  TWITE_UNROLL for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

// Calls step(position, lanes) for each vector; `lanes` is a constant for all but the last.
template <class Step>
TWITE_INLINE void for_vectors(int64_t count, const Step& step) {
  int64_t i = 0;
  TWITE_UNROLL_TWICE for (; i + kLanes <= count; i += kLanes) step(i, kLanes);
  if (i < count) step(i, (count - i) % kLanes);
}

#define TWITE_VECTOR_STEP [&](int64_t i, int64_t lanes) __attribute__((always_inline))

// As load_up_to, with `rest` in the other lanes.
TWITE_INLINE Floats load_or(const float* from, int64_t count, float rest) {
  if (count >= kLanes) return load(from);
  return select(lane_numbers() < static_cast<int>(count), load_up_to(from, count), splat(rest));
}

}  // namespace twite::internal::cpu::TWITE_ISA
