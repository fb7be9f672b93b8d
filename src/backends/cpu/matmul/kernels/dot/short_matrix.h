// The matrix product (see ../matrix.h) for rows and weights of int16, on x86.
#pragma once

#include "backends/cpu/matmul/kernels/matrix.h"

namespace twite::internal::cpu {

// A step takes two elements of a row. The sums wrap, and go to the epilogue's output as they are,
// in whole vectors. No panel may be narrow.
template <Isa I>
void multiply_short_matrices(const MatrixJob& job);

}  // namespace twite::internal::cpu
