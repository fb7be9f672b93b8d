#include "backends/cpu/matmul/float_rows.h"

#include <algorithm>

namespace twite::internal::cpu {

void multiply_rows(MatrixKernel multiply, MatrixJob job, const FloatRows& rows,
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
