// Winograd's method (see winograd.h) for bytes, in integers and exact. Its operands are int16.
// Plain AVX2 multiplies bytes as those anyway. With VNNI they take twice as long, which only the
// large tile repays.
//
// The transforms are scaled to whole numbers. Sums wrap on the way, and come out as the true ones
// times a constant, modulo 2^32. Its odd part has an inverse there, and its even part costs bits.
#pragma once

#include "backends/cpu/conv/kernels/winograd.h"

namespace twite::internal::cpu {

// A sum of signed bytes times weights, without its bias, must be less than this in magnitude.
[[gnu::always_inline]] constexpr int64_t winograd_sum_limit(int side) {
  return side == 4 ? 1 << 25 : 1 << 29;
}

// As transform_weights(), for `count` signed bytes in each plane, whose zero point it takes out.
template <Isa I, int Side>
void transform_byte_weights(Planes target, const int8_t* taps, int64_t count, int16_t zero);

// The input has an even number of channels, and at least a vector of int16.
template <Isa I, int Side>
bool transform_byte_input(const WinogradJob& job, int64_t tile, Planes target);

template <Isa I, int Side>
void transform_byte_output(const WinogradJob& job, int64_t tile, Planes source);

// The same into floats, for a dynamic-range layer.
template <Isa I, int Side>
void transform_hybrid_output(const WinogradJob& job, int64_t tile, Planes source);

}  // namespace twite::internal::cpu
