// A quantized BATCH_MATMUL that uses each right-hand element too few times to repay packing it.
#pragma once

#include <algorithm>

#include "backends/cpu/pointwise/kernels/coding.h"
#include "backends/cpu/tasks.h"
#include "base/bit_cast.h"
#include "ops/neural/batch_matmul.h"

namespace twite::internal::cpu {

// The low bits of the result are the stored value.
inline int32_t round_sum(double steps, const Encoding& encoding) {
  steps = std::min<double>(std::max<double>(steps, encoding.lowest), encoding.highest);
  return bit_cast<int32_t>(static_cast<float>(steps + encoding.rounder));
}

// For a step whose output is not empty.
bool suits_dot_products(const PlanContext& context, const Step& step,
                        const BatchMatMulAttributes& attributes);

// A sum times `factor` is in the output's steps. Only the encoding's bounds and rounder are used.
TaskResult plan_dot_products(const PlanContext& context, const Step& step,
                             const BatchMatMulAttributes& attributes, Isa isa, double factor,
                             Encoding encoding);

}  // namespace twite::internal::cpu
