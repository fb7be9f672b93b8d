#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

// The softmax of each of some whole rows.
template <Isa I>
void softmax_rows(float* output, const float* input, int64_t rows, int64_t count, float beta);

}  // namespace twite::internal::cpu
