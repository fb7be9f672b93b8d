// What the attention kernels do with their scores.
#pragma once

#include "backends/cpu/attention/kernels/attention.h"
#include "backends/cpu/simd/functions.h"

namespace twite::internal::cpu::TWITE_ISA {

TWITE_INLINE Floats apply_mask(const ScoreMask& mask, Floats scores, Floats entries) {
  if (!mask.fills) return scores + entries;
  const Ints is_filled = (bit_cast<Ints>(entries) == 0) ^ (mask.filled_where ? -1 : 0);
  return select(is_filled, splat(mask.fill), scores);
}

// A softmax over scores that come a block at a time. The peak starts finite, so that a block that
// is masked whole weighs nothing.
struct RunningSoftmax {
  // Gives what the weights so far must be multiplied by.
  TWITE_INLINE Floats raise_peak(Floats highest, float rate) {
    const Floats before = peak;
    peak = max(highest, peak);
    const Floats decay = exp2_of_negative((before - peak) * rate);
    total *= decay;
    return decay;
  }

  TWITE_INLINE Floats weigh(Floats scores, float rate) const {
    if (kIsa == Isa::kAvx512) return exp2_of_negative((scores - peak) * rate);
    const Exp2Parts parts(max(splat(-127 / rate), scores - peak), splat(rate));
    return parts.near_one * parts.power;
  }

  Floats peak = splat(-__FLT_MAX__);
  Floats total = {};
};

TWITE_INLINE float rate_of(const AttentionJob& job) {
  return lesser(job.beta * 1.44269504F, __FLT_MAX__);
}

}  // namespace twite::internal::cpu::TWITE_ISA
