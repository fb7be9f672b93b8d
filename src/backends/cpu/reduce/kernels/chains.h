#pragma once

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {

// Folds `count` vectors, `stride` elements apart, into `whole`. Four chains hide the latency of
// each.
template <class Vector, class T, class Fetch, class Join>
TWITE_INLINE Vector fold_in_chains(Vector whole, const T* from, int64_t count, int64_t stride,
                                   const Fetch& fetch, const Join& join) {
  if (count >= 4) {
    Vector parts[4];
    TWITE_UNROLL for (Vector& part : parts) {
      part = fetch(from);
      from += stride;
    }
    for (count -= 4; count >= 4; count -= 4) {
      TWITE_UNROLL for (Vector& part : parts) {
        part = join(part, fetch(from));
        from += stride;
      }
    }
    whole = join(whole, join(join(parts[0], parts[1]), join(parts[2], parts[3])));
  }
  TWITE_KEEP_ROLLED for (; count > 0; --count, from += stride) whole = join(whole, fetch(from));
  return whole;
}

}  // namespace twite::internal::cpu::TWITE_ISA
