#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/matmul/kernels/matrix.h"

namespace twite::internal::cpu {

// Rows of floats, `stride` apart.
struct FloatRows {
  const float* data;
  int64_t stride;
  int64_t count;
};

// Calls multiply(job) for each block of the rows. The job has one run.
template <class Multiply>
void multiply_rows(const Multiply& multiply, MatrixJob job, const FloatRows& rows,
                   const Epilogue& epilogue) {
  const void* addresses[kRowBlock];
  job.rows = addresses;
  job.epilogue = &epilogue;
  for (job.first_pixel = 0; job.first_pixel < rows.count; job.first_pixel += kRowBlock) {
    job.row_count = static_cast<int>(std::min<int64_t>(kRowBlock, rows.count - job.first_pixel));
    for (int i = 0; i < job.row_count; ++i)
      addresses[i] = rows.data + (job.first_pixel + i) * rows.stride;
    multiply(job);
  }
}

}  // namespace twite::internal::cpu
