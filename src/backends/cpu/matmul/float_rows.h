#pragma once

#include <cstdint>

#include "backends/cpu/matmul/kernels/matrix.h"

namespace twite::internal::cpu {

// Rows of floats, `stride` apart.
struct FloatRows {
  const float* data;
  int64_t stride;
  int64_t count;
};

// Runs a job of one run on the rows.
void multiply_rows(MatrixKernel multiply, MatrixJob job, const FloatRows& rows,
                   const Epilogue& epilogue);

}  // namespace twite::internal::cpu
