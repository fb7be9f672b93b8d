// A function of bytes that is straight on either side of a bend. AVX2 computes one in under half
// the time that it takes to look it up, and no other set has this kernel.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

// With x and y signed, y = ((x * slope >> 8) + offset) >> shift. The sum saturates at 16 bits, and
// y at 8.
struct Ramp {
  struct Side {
    int16_t slope = 0;
    int16_t offset = 0;
  };

  uint8_t input_flip = 0;  // What makes the bytes signed.
  uint8_t output_flip = 0;
  int8_t bend = 0;  // The last x of the left side.
  int shift = 0;
  Side left;
  Side right;
};

inline constexpr int kRampBytes = 32;

// `count` is a multiple of kRampBytes. The output may be the input.
template <Isa I>
void follow_ramp(uint8_t* output, const uint8_t* input, int64_t count, Ramp ramp);

}  // namespace twite::internal::cpu
