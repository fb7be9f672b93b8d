// A float product of over kDeepestFloatSum terms. Each piece of the depth is summed by itself, and
// added to the output of those before.
#pragma once

#include "backends/cpu/matmul/packing.h"

namespace twite::internal::cpu {

// `zeros` is a bias of nothing but those.
void multiply_in_pieces(MatrixKernel multiply, const MatrixLayout& layout, const MatrixJob& job,
                        const float* zeros);

}  // namespace twite::internal::cpu
