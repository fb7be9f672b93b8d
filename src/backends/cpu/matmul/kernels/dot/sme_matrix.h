// The matrix product on Arm's SME, as outer products of 16 rows by 16 channels. It is for streaming
// vectors of 64 bytes, which are one step of the panels of neon-dot.
#pragma once

#include "backends/cpu/matmul/kernels/matrix.h"

namespace twite::internal::cpu {

// A core waits for the unit at each hand-over, so this many panels go at once.
inline constexpr int kSmePanels = 8;

// A job's scratch holds their sums, and then its windows, a step of all of them at a time.
inline constexpr int64_t kSmeSumBytes = int64_t{kSmePanels} * kRowBlock * 64;

// In place of multiply_floats() and multiply_hybrid(), with the same results. No panel may be
// narrower than a vector.
template <Isa I>
void multiply_floats_on_sme(const MatrixJob& job);

template <Isa I>
void multiply_hybrid_on_sme(const MatrixJob& job);

}  // namespace twite::internal::cpu
