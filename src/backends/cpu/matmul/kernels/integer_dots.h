// Exact dot products of one row of integers with each of several, which are read where they lie.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

// No factor is larger than this in size.
inline constexpr int kLargestDotFactor = 512;

// Adds `weight` times its product with the factors to the sum of each of `count` rows, which abut.
// T is int8_t, uint8_t or int16_t.
template <Isa I, class T>
void add_dot_products(int64_t* sums, const int16_t* factors, int64_t weight, const T* rows,
                      int64_t count, int64_t depth);

}  // namespace twite::internal::cpu
