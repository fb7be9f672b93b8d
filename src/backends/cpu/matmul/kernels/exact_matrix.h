// A matrix product of int16 in doubles, which hold each of its sums exactly.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/cpu/pointwise/kernels/coding.h"

namespace twite::internal::cpu {

inline constexpr int kExactRows = 8;
inline constexpr int kExactColumns = 16;

// Takes `count` elements that are `step` apart, less their zero point.
template <Isa I>
void widen_to_doubles(double* to, const int16_t* from, int64_t step, int64_t count,
                      int32_t zero_point);

struct ExactProduct {
  const double* left;   // kExactRows rows of `depth`.
  const double* right;  // `depth` rows, which are padded to a multiple of kExactColumns.
  int64_t right_stride;
  int64_t depth;
  int64_t columns;

  // As for round_sum().
  double factor;
  Encoding encoding;
};

// Gives the first `rows`.
template <Isa I>
void multiply_exactly(int16_t* output, int64_t rows, const ExactProduct& given);

}  // namespace twite::internal::cpu
