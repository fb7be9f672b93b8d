#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/shared/short_softmax.h"

namespace twite::internal::cpu {

// ShortExponentials, with each piece's first knot in 16 bits, and its rise in the high ones.
struct ShortSoftmax {
  Multiplier to_table;
  int32_t pieces[kPieces];
};

// TFLite's int16 SOFTMAX, bit for bit, for a positive beta. The output may be the input.
template <Isa I>
void softmax_shorts(int16_t* output, const int16_t* input, int64_t length,
                    const ShortSoftmax& terms);

}  // namespace twite::internal::cpu
