// The mean is taken first, and then the variance about it, so a large mean costs no accuracy. The
// output may be the input.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

// As in passes/patterns/normalization.h, with one pixel.
struct NormalizationJob {
  const float* input;
  float* output;
  int64_t length;
  bool is_centred;
  float epsilon;
  int64_t channel_step;
  int64_t channels;
  const float* scale;
  const float* shift;
};

template <Isa I>
void normalize_rows(const NormalizationJob& given, int64_t first, int64_t end);

}  // namespace twite::internal::cpu
